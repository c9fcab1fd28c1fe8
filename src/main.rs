fn main() {
    ctxrig::commands::main()
}
