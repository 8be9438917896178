/// The system's allocator hands each image's buffers back to the kernel, where threads then queue.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    secondpoll::main(std::env::args_os()).into()
}
