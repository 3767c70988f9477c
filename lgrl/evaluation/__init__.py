"""Any policy on fixed episodes: scores, controls and datasets. Nothing here imports torch."""
