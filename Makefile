# A thin layer over CMake. `make` builds build/holdfast; the other targets install what they need.

JOBS := $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
INSTALL := scripts/install-packages
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,OPTIONS)
build = cmake -S . -B $(1) $(2) --log-level=NOTICE && cmake --build $(1) -j $(JOBS)
checked = -DHOLDFAST_TESTS=ON -DHOLDFAST_WERROR=ON -DCMAKE_BUILD_TYPE=RelWithDebInfo \
	'-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -g1'

# $(call pytest,FOLDER) tests the program in that build.
pytest = HOLDFAST=$(CURDIR)/$(1)/holdfast /usr/bin/python3 -B -m pytest -q -n auto --maxprocesses 4 \
	--durations 10 --junitxml $(1)/results.xml

# For the build without live support: the tests of the dump commands that start few programs.
posix_tests = $(patsubst %,tests/e2e/test_%.py,posix_build android arkts bad_input cache stored wrapped)

.PHONY: all demo test package portable test-portable lint format web bench verdicts clean

all:
	@$(call build,build) || { $(INSTALL) --list build; exit 1; }

demo:
	@$(INSTALL) build java python
	@$(MAKE) all
	@mkdir -p build/demo && rm -f build/demo/shop.hprof
	javac -d build/demo examples/LeakyShop.java
	java -cp build/demo LeakyShop build/demo/shop.hprof
	build/holdfast leaks build/demo/shop.hprof

test:
	@$(INSTALL) build java node python test
	@scripts/install-devtools
	@scripts/install-web
	@scripts/install-npm tests/e2e/mcp build/mcp-client
	@$(MAKE) all
	@$(call build,build/tsan,$(checked) -DHOLDFAST_SANITIZE=thread)
	@$(call build,build/asan,$(checked) '-DHOLDFAST_SANITIZE=address$(comma)undefined')
	@$(call build,build/posix,-DHOLDFAST_LIVE=OFF -DHOLDFAST_WERROR=ON -DCMAKE_BUILD_TYPE=None)
	cd build/tsan && ctest --verbose
	cd build/asan && ctest --verbose
	$(call pytest,build) --dist loadfile -m unsanitized tests/e2e
	$(call pytest,build/posix) $(posix_tests)

# With the bindings for whichever JDK and Pythons are installed.
package:
	@$(INSTALL) build package
	@$(call build,build/package,-DCMAKE_INSTALL_PREFIX=/usr -DHOLDFAST_ZSH_FOLDER=share/zsh/vendor-completions)
	cd build/package && cpack -B ..

# One static file, with its bindings. On x86-64, ARCH=aarch64 cross-compiles it.
portable:
	@scripts/build-portable $(ARCH)

test-portable:
	@$(INSTALL) node python test aarch64
	@$(MAKE) all portable
	@$(MAKE) portable ARCH=aarch64
	$(call pytest,build/portable) tests/portable

lint:
	@$(INSTALL) build java node python test lint
	@scripts/lint

format:
	clang-format -i $$(git ls-files '*.[ch]')

# The bundle is committed, so that a build needs no Node.
web:
	@scripts/install-web
	cd web && npx prettier --log-level warn --write src build.mjs && node build.mjs

# For the options, run `make bench BENCH=--help`.
bench:
	@$(INSTALL) build java node python test bench browser
	@scripts/install-devtools
	@scripts/install-web
	@$(MAKE) all
	python3 -B bench/bench.py $(BENCH)

# For the options, run `make verdicts VERDICTS=--help`.
verdicts:
	@$(INSTALL) build java node browser verdicts
	@scripts/install-npm tests/verdicts/node/packages build/npm
	@$(MAKE) all
	/usr/bin/python3 -B tests/verdicts/verdicts.py $(VERDICTS)

clean:
	rm -rf build

comma := ,
