fn main() -> std::process::ExitCode {
    secondpoll::main(std::env::args_os()).into()
}
