# Each command installs what it needs into .venv. uv finds or downloads the Python that .python-version names.
UV_VERSION := 0.14.1
UV ?= $(or $(shell command -v uv),.uv/bin/uv)
BIN := .venv/bin
INSTALL_OPTIONS := --quiet --constraint constraints.txt
UV_INSTALL := $(UV) pip install --python .venv $(INSTALL_OPTIONS)
# uv does not read pip's settings, such as a company's mirror, so pip is the fallback.
INSTALL = $(UV_INSTALL) $(1) || $(BIN)/python -m pip install --no-compile $(INSTALL_OPTIONS) $(1)
# An installer would compile all files, most of which lgrl never imports. So Python compiles each once, on first use.
unexport PYTHONDONTWRITEBYTECODE
CPU_INDEX := https://download.pytorch.org/whl/cpu
EXTRAS := .[arm,bench,cuda,doom,export,minari,minigrid,ray,timm,dev]
DEMO_DIR := runs/demo-$(shell date +%Y-%m-%d_%H-%M-%S)

.PHONY: demo test gpu lint lock install install-dev

demo: install
	$(BIN)/lgrl fit -c task/attributes -c encoder/subword -c method/gace -c method/hindsight -c method/imitation \
		-c method/paraphrase --methods.paraphrase.sentence_count 60000 \
		--steps 409600 --data.validate_every 40960 --run_dir $(DEMO_DIR)
	@$(BIN)/lgrl predict --run_dir $(DEMO_DIR) --sentences docs/examples/sentences.tsv

test: install-dev
	@$(BIN)/python tools/prepare_tests.py
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(PYTEST_ARGS)

gpu: install-dev
	$(BIN)/python -m pytest tests/test_gpu.py tests/envs/test_torchrl_gpu.py tests/*/test_cuda_*.py
	$(BIN)/lgrl benchmark --only cuda,gpu --repeats 3
	for task in homes mixed objectnav fetch; do \
		$(BIN)/lgrl fit -c recipe/$${task}_gpu --drop_replay --run_dir runs/$${task}_gpu \
		&& $(BIN)/lgrl test --run_dir runs/$${task}_gpu --backend batched || exit; done

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: | $(filter .uv/%,$(UV))
	$(UV) pip compile pyproject.toml --quiet --upgrade --universal --all-extras --no-annotate \
		--python-version $$(cat .python-version) --custom-compile-command "make lock" --output-file constraints.txt

install: .venv/installed
install-dev: .venv/installed-dev

.uv/bin/uv:
	@# Outside the checkout, because a version manager's python3 would obey .python-version.
	@(cd / && python3 -m venv "$(CURDIR)/.uv") && .uv/bin/python -m pip install -qq uv==$(UV_VERSION) \
		|| { echo "uv could not be installed with python3. See https://docs.astral.sh/uv/, then try again." >&2; exit 1; }

.venv/created: .python-version | $(filter .uv/%,$(UV))
	@$(UV) venv --quiet --clear --python $$(cat .python-version) .venv
	@$(BIN)/python -m ensurepip >/dev/null
	@touch $@

.venv/installed: .venv/created pyproject.toml constraints.txt
	@echo "Installing lgrl and its dependencies. The first time, this takes a minute or two."
	@# On Linux the default torch brings gigabytes of CUDA, which only an NVIDIA GPU can use.
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		$(UV_INSTALL) --no-deps --default-index $(CPU_INDEX) torch 2>/dev/null \
		|| echo "PyTorch's CPU index cannot be reached, so the larger default build is installed."; fi
	@$(call INSTALL,--editable .)
	@touch $@

.venv/installed-dev: .venv/installed
	@echo "Installing the extras. PyBullet has no wheel: unless uv has cached a build, compiling it takes several minutes."
	@$(call INSTALL,pybullet) || { printf '%s\n' "PyBullet could not be built, and the arm's tests need it. It needs a C++ compiler." \
		"On macOS, its bundled zlib is reported to fail with current compilers. Run this, then try again:" \
		"  CFLAGS='-Dfdopen=fdopen' $(BIN)/python -m pip install --constraint constraints.txt pybullet" >&2; exit 1; }
	@# timm needs torchvision, whose build must match torch's.
	@if $(BIN)/python -c 'import sys, importlib.metadata as m; sys.exit(not m.version("torch").endswith("+cpu"))'; then \
		$(UV_INSTALL) --no-deps --default-index $(CPU_INDEX) torchvision; fi
	@$(call INSTALL,--editable '$(EXTRAS)')
	@touch $@
