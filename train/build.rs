//! Lets the program find the libtorch that it was built with, and keeps that one's CUDA half linked.

use std::env;
use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let Ok(directory) = env::var("DEP_TCH_LIBTORCH_LIB") else { return };
    if env::var("CARGO_CFG_UNIX").is_ok() {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{directory}");
    }
    if Path::new(&directory).join("libtorch_cuda.so").exists() {
        // Nothing calls it by name: it registers its kernels as it loads.
        println!("cargo::rustc-link-arg=-Wl,--push-state,--no-as-needed,-ltorch_cuda,--pop-state");
    }
}
