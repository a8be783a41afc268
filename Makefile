# The everyday verbs. Each does its own set-up (tools/setup); CMake does the building.

export LISTWATCH_PEERS ?= $(CURDIR)/.peers
PYTHON := "$(LISTWATCH_PEERS)/venv/bin/python"
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

CHECKED := -DCMAKE_BUILD_TYPE=Debug -DLISTWATCH_TESTS=ON \
           -DLISTWATCH_WERROR=$(if $(filter true,$(CI)),ON,OFF)
OPTIONS.build/asan := $(CHECKED) -DLISTWATCH_SANITIZE=address,undefined
OPTIONS.build/tsan := $(CHECKED) -DLISTWATCH_SANITIZE=thread
OPTIONS.build/fuzz := $(CHECKED) -DLISTWATCH_SANITIZE=address,undefined,fuzzer-no-link \
                      -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS_DEBUG="-O1 -gline-tables-only"
configure = test -f $1/build.ninja || cmake --log-level=WARNING -B $1 -G Ninja $(OPTIONS.$1)

# Older sanitizer runtimes crash at start on kernels that randomise more address bits.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)
CTEST = $(FIXED_ADDRESSES) ctest --parallel $(JOBS) --output-on-failure --no-tests=error

COMPARE = LISTWATCH=build/listwatch PYTHONPATH=tests/outside:bench $(PYTHON) -m compare

FUZZERS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 600
FUZZ = printf '%s\n' $(FUZZERS) | $(FIXED_ADDRESSES) xargs -P $(JOBS) -I NAME tests/fuzz/run build/fuzz NAME

.PHONY: all run demo package test test-unit test-threads test-outside asan lint format schema clean
.PHONY: bench bench-growth bench-report scale soak fuzz test-fuzz fuzzers
.NOTPARALLEL:
.SILENT:

all:
	tools/setup build
	$(call configure,build)
	cmake --build build

run: all
	exec build/listwatch up --data-dir .listwatch $(FLAGS)

demo: all
	build/listwatch up --allow-faults -- build/examples/demo

package: all
	tools/setup package
	cd build && cpack

test: test-unit test-threads test-fuzz test-outside

test-unit: asan
	$(CTEST) --test-dir build/asan

test-threads:
	tools/setup build unit
	$(call configure,build/tsan)
	cmake --build build/tsan --target thread_tests
	$(CTEST) --test-dir build/tsan --label-regex threads

# One more process than cores, since many of these tests mostly wait.
test-outside: asan
	tools/setup outside package
	$(FIXED_ADDRESSES) $(PYTHON) -m pytest -q --numprocesses $$(($(JOBS) + 1)) --dist worksteal $(FLAGS)

soak: all
	tools/setup outside
	LISTWATCH=build/listwatch PYTHONPATH=tests/outside $(PYTHON) tools/soak.py $(FLAGS)

test-fuzz: fuzzers
	$(FUZZ) -seed=1 -runs=10000

fuzz: fuzzers
	$(FUZZ) -max_total_time=$(FUZZ_SECONDS)

fuzzers:
	tools/setup build unit fuzz
	$(call configure,build/fuzz)
	cmake --build build/fuzz --target fuzzers

scale: all
	tools/setup outside
	LISTWATCH=build/listwatch PYTHONPATH=tests/outside $(PYTHON) bench/scale.py $(FLAGS)

bench: all
	tools/setup outside
	$(COMPARE) measure $(FLAGS)

bench-growth: all
	tools/setup outside
	$(COMPARE) measure --rows growth $(FLAGS)

bench-report:
	tools/setup outside
	$(COMPARE) report $(FLAGS)

asan:
	tools/setup build unit
	$(call configure,build/asan)
	cmake --build build/asan

lint:
	tools/setup build unit format lint
	$(call configure,build/asan)
	cmake --build build/asan --target listwatch_typed
	tools/lint

format:
	tools/setup format
	tools/lint --format

schema:
	tools/setup outside
	PYTHONPATH=tests/outside $(PYTHON) tools/with_reference.py \
	  sh -c 'cd tools/schemagen && go run . "$$KUBECONFIG" ../../src/core/schema/builtin_table.c'
	PYTHONPATH=tests/outside $(PYTHON) tools/with_reference.py \
	  $(PYTHON) tools/default_roles.py src/server/registry/kinds/rbac_default_table.c

clean:
	rm -rf build
