//! The `aogrid` command.

fn main() {
    aogrid::run(std::env::args_os(), std::env::current_exe().ok())
}
