fn main() {
    // The catalog is embedded, and the compiler does not notice a file added to it.
    println!("cargo::rerun-if-changed=scenarios");
}
