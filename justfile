set shell := ["bash", "-cu"]

# The binary that the checks run. With `--no-deps` it can be one that is built already.
sim := "target/release/sim"

# Narrows the check `cases` to those whose name contains one of these words
operator_cases := ""

# Other projects' manifests and the real server's answers to them, which are kept outside the repository
shared := "../shared"

python := "checks examples/python fuzz/seeds.py"
maven := "mvn --batch-mode --quiet --file examples/java-operator"
kube_example := "--locked --manifest-path examples/kube-operator/Cargo.toml --target-dir target/kube-operator"

# List the recipes
default:
    @just --list --unsorted

# Everything that CI runs
ci: lint test page examples oracles

# Check formatting, lints, doc comments and licences
lint: page-tools lint-python
    cargo fmt --all --check
    cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
    cargo fmt --manifest-path examples/kube-operator/Cargo.toml --check
    cargo clippy {{ kube_example }} --all-targets -- -D warnings
    cargo fmt --manifest-path fuzz/Cargo.toml --check
    cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir target --no-default-features -- -D warnings
    cargo clippy --locked --package reconcile-sim --no-default-features -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --lib --features reconcile-sim/kube,reconcile-sim/proptest
    cargo deny --locked check licenses
    unformatted=$(gofmt -d examples/go-operator checks/servers checks/flux) && [ -z "$unformatted" ] || { echo "$unformatted"; exit 1; }
    go -C examples/go-operator mod tidy -diff
    go -C examples/go-operator vet ./...
    {{ maven }} checkstyle:check compile
    tests/page/node_modules/.bin/biome ci --error-on-warnings
    tests/page/node_modules/.bin/tsc --project tests/page

# Each case's program is a module called `controller`, so mypy takes them one at a time.
[private]
lint-python:
    ruff format --check {{ python }}
    ruff check {{ python }}
    mypy --exclude 'controller\.py$' {{ python }}
    for program in checks/cases/*/*/controller.py; do mypy --no-error-summary "$program" || exit; done

# Run every test
test:
    cargo test --locked --features reconcile-sim/proptest

# Kill commands that write a journal at random moments, and check it after each kill
kills count="250" seed="1":
    KILLS={{ count }} SEED={{ seed }} cargo test --locked --test suite faults::kills -- --nocapture

# Use the page of `sim report` in headless Chromium
page: page-tools
    cargo build --locked --bin sim
    node --test --test-concurrency 1 tests/page/page.test.js tests/page/figures.test.js

# Measure the size and load time of large pages
page-bench: build page-tools
    SIM="$PWD/target/release/sim" node tests/page/measure.js

[private]
page-tools:
    cd tests/page && { [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund; }

# Check that each example fails with its planted bug, and passes without it
examples:
    #!/usr/bin/env bash
    set -euo pipefail
    cargo build --locked --bin sim --example fixed_point
    out=$(mktemp -d)
    trap 'rm -r "$out"' EXIT
    finds_bug() { local status=0; "${@:2}" > "$out/log" 2>&1 || status=$?; [ $status = "$1" ] && grep -m1 needless-write "$out/log"; }
    target/debug/examples/fixed_point
    finds_bug 101 target/debug/examples/fixed_point --bug
    cargo test {{ kube_example }} --test settles
    finds_bug 101 cargo test {{ kube_example }} --test settles --features bug
    python3 checks/manual_check.py target/debug/sim
    {{ maven }} package
    java=examples/java-operator
    run=(target/debug/sim run --db :memory: --as sites/operator --apply $java/config --trace $java/trace.yaml -- java -jar $java/target/operator.jar)
    "${run[@]}"
    "${run[@]}" --bug > "$out/log" || [ $? = 1 ]
    grep -m1 clobbered "$out/log"
    for way in parts python; do
        fuzz=(target/debug/sim fuzz examples/releases/v1.yaml --seed 1 --cases 50 --db :memory: --out "$out/$way")
        for code in clobbered rejected missed-update stale-field fight needless-rollout; do fuzz+=(--ignore $code); done
        "${fuzz[@]}" --strategy examples/$way/fixed.yaml
        finds_bug 1 "${fuzz[@]}" --strategy examples/$way/buggy.yaml
        target/debug/sim replay "$out/$way" --db :memory: --strategy examples/$way/buggy.yaml > /dev/null
    done

# Rewrite the trace schema, the command reference and the snapshots; read `git diff snapshots` afterwards
snapshots:
    cargo run --locked --quiet -- schema > docs/trace.schema.json
    cargo run --locked --quiet -- man --markdown > docs/reference.md
    INSTA_UPDATE=always cargo test --locked --test suite

# Build target/release/sim
build:
    cargo build --locked --release --bin sim

# Install the last commit from git and from its packages, and use the library from a new crate
packages:
    #!/usr/bin/env bash
    set -euo pipefail
    repo=$PWD
    export CARGO_TARGET_DIR=$repo/target/packages CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false
    install=(cargo install --quiet --locked --debug --config 'profile.dev.package."*".opt-level=0')
    out=$(mktemp -d)
    trap 'rm -r "$out"' EXIT
    rm -rf "$CARGO_TARGET_DIR/package"
    cargo package --quiet --locked --no-verify --package 'reconcile-sim*'
    cd "$out"
    mkdir crates traces
    cp "$repo/traces/node-selector-key-removed.json" traces
    replays() { "$1/bin/sim" replay traces > "$1/log"; grep --quiet stale-field "$1/log"; echo "ok: sim $1"; }

    "${install[@]}" --root from-git --git "file://$repo" reconcile-sim
    replays from-git

    echo '[patch.crates-io]' > patch.toml
    for archive in "$CARGO_TARGET_DIR"/package/*.crate; do
        name=$(basename "${archive%-*}")
        mkdir "crates/$name"
        tar --extract --file "$archive" --directory "crates/$name" --strip-components 1
        cmp "$repo/LICENSE" "crates/$name/LICENSE"
        [ "$name" = reconcile-sim ] || echo "$name.path = '$out/crates/$name'" >> patch.toml
    done
    mkdir .cargo
    mv patch.toml .cargo/config.toml
    cargo update --quiet --workspace --manifest-path crates/reconcile-sim/Cargo.toml
    "${install[@]}" --root from-packages --path crates/reconcile-sim
    replays from-packages

    cargo new --quiet --vcs none user
    cargo add --quiet --manifest-path user/Cargo.toml --path crates/reconcile-sim --no-default-features
    example=$(sed -n '/^```rust$/,/^```$/{/^```/!p;}' crates/reconcile-sim/README.md)
    grep --quiet assert <<< "$example"
    printf 'fn main() -> Result<(), reconcile_sim::Error> {\n%s\nOk(())\n}\n' "$example" > user/src/main.rs
    cargo run --quiet --manifest-path user/Cargo.toml
    cargo tree --quiet --manifest-path user/Cargo.toml --prefix none | cut -d ' ' -f 1 | sort -u > compiled
    xargs < compiled
    if grep -E 'sqlite|^(cc|clap.*|http.*|hyper.*|rustls|tokio|reconcile-sim-(cli|journal|serve))$' compiled; then exit 1; fi
    echo "ok: the README's example, on $(wc -l < compiled) crates with no SQLite, HTTP or command line"

# Hold sim to the recordings of a real server and to real clients: every check of checks/README.md, or those named
oracles *checks="replay inputs audit conformance manifests protocol clients operators controllers stress cases permissions releases advice fixes planted": build
    #!/usr/bin/env bash
    set -uo pipefail
    recipe() { "{{ just_executable() }}" --no-deps --set sim "{{ sim }}" "$@"; }
    check() {
        case $1 in
            replay | inputs | audit | operators | stress) python3 "checks/$1_check.py" "{{ sim }}" ;;
            cases) python3 checks/cases_check.py "{{ sim }}" operators --only {{ operator_cases }} ;;
            permissions | releases | advice) python3 checks/cases_check.py "{{ sim }}" "$1" ;;
            protocol) recipe served python3 checks/protocol_check.py ;;
            planted)
                python3 checks/planted_check.py "{{ sim }}" checks/planted/shop --clean-seconds 60 \
                    --only 'no bug' selector-key-kept ingress-replaced secret-duplicated ;;
            clients) recipe served python3 checks/clients_check.py --helm "${HELM3:-helm}" --helm "${HELM4:-helm4}" ;;
            fixes) recipe served python3 checks/fixes_check.py ;;
            controllers) recipe controllers ;;
            conformance) recipe served python3 checks/conformance.py check crates/conformance/cases/*.jsonl ;;
            manifests)
                local cases="{{ shared }}/conformance/manifests.jsonl"
                if [ -f "$cases" ]; then
                    recipe served python3 checks/conformance.py check "$cases"
                else
                    echo "Other projects' manifests were not checked: there is no $cases"
                fi ;;
            *) echo "There is no check called $1"; return 1 ;;
        esac
    }
    failed=
    for name in {{ checks }}; do
        echo "== $name"
        check "$name" || failed+=" $name"
    done
    [ -z "$failed" ] || { echo "Failed:$failed"; exit 1; }

# Search for every planted bug, and for six minutes with none
planted seed="1": build
    python3 checks/planted_check.py "{{ sim }}" checks/planted/shop --seed {{ seed }}
    python3 checks/planted_check.py "{{ sim }}" checks/planted/kopf --seed {{ seed }}

# Build kube-apiserver 1.35, 1.36 or 1.37 and a current etcd into target/servers/VERSION, to put on PATH (needs Go 1.26)
servers version:
    #!/usr/bin/env bash
    set -euo pipefail
    out="$PWD/target/servers/{{ version }}"
    cd checks/servers
    module=$(grep --files-with-matches 'k8s.io/kubernetes v{{ version }}[.]' ./*.mod)
    release=$(go list -modfile "$module" -m -f '{{{{.Version}}' k8s.io/kubernetes)
    go build -modfile "$module" -ldflags "-w -X k8s.io/component-base/version.gitVersion=$release" -o "$out/" ./kube-apiserver
    go build -o "$out/" ./etcd

# Record the new cases of a conformance file, and check the file on a second real server (needs kube-apiserver, etcd and openssl on PATH)
[positional-arguments]
record-case file:
    python3 checks/real_apiserver.py -- python3 checks/conformance.py record "$1"
    python3 checks/real_apiserver.py -- python3 checks/conformance.py check "$1"

# Record the conformance cases that VERSION answers otherwise than the one before it (needs its kube-apiserver, etcd and openssl on PATH)
record-version version:
    #!/usr/bin/env bash
    set -euo pipefail
    shopt -s nullglob
    cases=crates/conformance/cases
    files=("$cases"/*.jsonl)
    for folder in "$cases"/1.*; do
        if [[ "${folder##*/}" > 1.34 && "${folder##*/}" < "{{ version }}" ]]; then files+=("$folder"/*.jsonl); fi
    done
    mkdir -p "$cases/{{ version }}"
    python3 checks/real_apiserver.py -- python3 checks/conformance.py differences "$cases/{{ version }}/differences.jsonl" "${files[@]}"

# Play a new JSON trace on the real server and the fake, and if they agree, write its findings into it (needs kube-apiserver, etcd and openssl on PATH)
[positional-arguments]
record-trace file: build
    cargo xtask cross-check "$1"
    python3 checks/record_expect.py "{{ sim }}" "$1"

# Play a report's traces with the operator on the real server, and say which findings show there too (needs kube-apiserver, etcd, kube-controller-manager, kubectl and openssl on PATH)
[no-cd]
[positional-arguments]
confirm +arguments:
    @python3 "{{ justfile_directory() }}/checks/confirm.py" "$@"

# Hold the model of Flux to its own package on the real server (needs Go 1.26, and kube-apiserver, etcd, kubectl and openssl on PATH)
flux: build
    go -C checks/flux build -o "$PWD/target/flux" .
    python3 checks/real_apiserver.py -- python3 checks/flux_check.py "{{ sim }}" target/flux

# Hold `--tool helm` to the same Helm on the real server; each folder has the charts a and b (needs helm, kube-apiserver, etcd, kubectl and openssl on PATH)
[positional-arguments]
upgrades +folders: build
    python3 checks/real_apiserver.py -- python3 checks/upgrades_check.py "{{ sim }}" "$@"

# Judge Kubernetes' own controllers, which must be clean (needs kube-controller-manager and kubectl on PATH)
controllers: build
    "{{ sim }}" run --db :memory: --ready never --quiet 2m --timeout 5m -- python3 checks/controllers.py 2> target/controllers.log || { tail -n 30 target/controllers.log; exit 1; }

# Run a command with KUBECONFIG set to a new `sim serve`
[positional-arguments]
served +command: build
    #!/usr/bin/env bash
    set -euo pipefail
    folder=$(mktemp -d)
    "{{ sim }}" serve --kubeconfig "$folder/config" --db "$folder/journal.db" &
    trap 'kill $! && wait $!; rm -r "$folder"' EXIT
    until [ -f "$folder/config" ]; do kill -0 $!; sleep 0.01; done
    KUBECONFIG="$folder/config" "$@"

# Send generated requests to the real server and the fake (needs kube-apiserver, etcd and openssl on PATH)
differential seed *flags:
    cargo xtask differential --seed {{ seed }} {{ flags }}

# Fuzz the parsers side by side, or only those named (needs cargo-fuzz and a C++ compiler)
fuzz-parsers seconds *targets:
    #!/usr/bin/env bash
    set -euo pipefail
    cargo fuzz build --dev --sanitizer none --target-dir target/fuzz
    python3 fuzz/seeds.py target/fuzz/corpus
    run() {
        local TIMEFORMAT="%0R s, of which %0U s user and %0S s system" log="target/fuzz/$1.log" verdict=passed
        { time nice -n 10 "target/fuzz/$(rustc --print host-tuple)/debug/$1" "target/fuzz/corpus/$1" -timeout=60 \
            -max_total_time={{ seconds }} -print_final_stats=1 -artifact_prefix="target/fuzz/$1-"; } > "$log" 2>&1 ||
            verdict="FAILED (see $log)"
        echo "$1 $verdict: $(awk '/number_of_executed_units/ { print $2 }' "$log") inputs in $(tail -n 1 "$log")"
        [ "$verdict" = passed ]
    }
    targets="{{ targets }}" runs=() status=0
    for target in ${targets:-$(cargo fuzz list)}; do run "$target" & runs+=($!); done
    for run in "${runs[@]}"; do wait "$run" || status=1; done
    exit $status

# Count the generated histories that converge is clean on
win-rate seed *flags:
    cargo xtask win-rate --seed {{ seed }} {{ flags }}

# Play generated histories under every strategy on the real server and the fake (needs kube-apiserver, etcd and openssl on PATH)
cross-check seed *flags:
    cargo xtask cross-check --seed {{ seed }} {{ flags }}

# Measure sim beside the real server, or only some parts (needs kube-apiserver, etcd, openssl, jq, script and go on PATH)
bench *parts: build
    cargo xtask bench target/release/sim {{ parts }}

# Generate the schema table and the default roles of the kube-apiserver on PATH (needs kube-apiserver, etcd and openssl on PATH)
schema:
    mkdir -p target
    cargo xtask schema > target/schema.txt
    cargo xtask roles > target/roles.jsonl
    to="crates/apiserver/schema/$(sed -n 's/^version v\([0-9]*\.[0-9]*\).*/\1/p' target/schema.txt)"; mv target/schema.txt "$to.txt"; mv target/roles.jsonl "$to-roles.jsonl"
