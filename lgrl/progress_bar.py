"""The progress bar of long commands."""

from tqdm import tqdm


class UnmonitoredBar(tqdm):
    monitor_interval = 0  # tqdm's monitor thread would outlive the command
