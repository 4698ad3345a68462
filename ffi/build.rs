fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("android") {
        // Devices with 16 KB pages reject a library with a smaller segment alignment.
        println!("cargo::rustc-link-arg=-Wl,-z,max-page-size=16384");
        // Android reads packed relocations from API 23.
        println!("cargo::rustc-link-arg=-Wl,--pack-dyn-relocs=android");
    }
}
