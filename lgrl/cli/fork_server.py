"""The fork server from which a sweep's runs start."""

import json
import os
import signal
import sys
import threading

from lgrl.cli.startup import import_training


def serve_requests() -> list[str]:
    """Fork for each JSON request on stdin, and write the child's exit status to stdout.

    Returns the command's arguments, and only in the process that must run it.
    """
    response_fd = os.dup(1)
    os.dup2(2, 1)  # keeps output of imports out of the response pipe
    import_training()
    for line in sys.stdin:
        arguments, working_directory, log_path, use_fork = json.loads(line)
        if use_fork and (child_pid := os.fork()):
            os.write(response_fd, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]))
            continue
        if use_fork:  # so that the launcher reads EOF when the server exits
            os.close(response_fd)
        os.chdir(working_directory)
        with open(log_path, "ab") as log_file:  # noqa: PTH123
            for stream_fd in (1, 2):
                os.dup2(log_file.fileno(), stream_fd)
        sys.argv[1:] = arguments  # DDP relaunches sys.argv for each rank
        threading.Thread(target=_stop_when_input_closes, daemon=True).start()
        return list(arguments)
    raise SystemExit(0)


def _stop_when_input_closes() -> None:
    """Send SIGTERM to this process on EOF, so that the run saves and exits even if the sweep is killed."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
