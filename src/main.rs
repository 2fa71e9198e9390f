//! The `sim` binary.

fn main() -> std::process::ExitCode {
    reconcile_sim_cli::main()
}
