#[global_allocator]
static ALLOCATOR: planscope::cli::Allocator = planscope::cli::Allocator;

fn main() -> std::process::ExitCode {
    planscope::cli::main()
}
