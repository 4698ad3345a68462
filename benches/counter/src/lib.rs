//! A plugin for QEMU's aarch64 user mode.
//!
//! Each time that the guest calls `sched_yield`, the file that `TUNEWHEN_COUNTS` names is replaced
//! by what has run since the call before: a line for each block, with how often it ran, its address
//! and its machine code in hexadecimal.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use std::ffi::{c_int, c_uint, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SCHED_YIELD: i64 = 124;
const NO_REGISTERS: c_int = 0;

type Handle = *const c_void;
type OnSystemCall = extern "C" fn(u64, c_uint, i64, u64, u64, u64, u64, u64, u64, u64, u64);

// As in `qemu-plugin.h`, at the version below.
unsafe extern "C" {
    fn qemu_plugin_register_vcpu_tb_trans_cb(id: u64, callback: extern "C" fn(u64, Handle));
    fn qemu_plugin_register_vcpu_syscall_cb(id: u64, callback: OnSystemCall);
    fn qemu_plugin_register_vcpu_tb_exec_cb(
        block: Handle,
        callback: extern "C" fn(c_uint, &AtomicU64),
        flags: c_int,
        data: &'static AtomicU64,
    );
    fn qemu_plugin_tb_vaddr(block: Handle) -> u64;
    fn qemu_plugin_tb_n_insns(block: Handle) -> usize;
    fn qemu_plugin_tb_get_insn(block: Handle, index: usize) -> Handle;
    fn qemu_plugin_insn_data(instruction: Handle, bytes: &mut [u8; 4], len: usize) -> usize;
}

#[unsafe(export_name = "qemu_plugin_version")]
static VERSION: c_int = 4;

/// Each block's execution count, and the rest of its output line.
static BLOCKS: Mutex<Vec<(&AtomicU64, String)>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
extern "C" fn qemu_plugin_install(id: u64, _: Handle, _: c_int, _: Handle) -> c_int {
    // SAFETY: `id` is this plugin's, and the callbacks have the header's signatures.
    unsafe {
        qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
        qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
    }
    0
}

extern "C" fn on_translation(_: u64, block: Handle) {
    let runs: &AtomicU64 = Box::leak(Box::default());
    // SAFETY: the handles are valid during this call, and an instruction fills the four bytes.
    let line = unsafe {
        qemu_plugin_register_vcpu_tb_exec_cb(block, on_run, NO_REGISTERS, runs);
        let code = (0..qemu_plugin_tb_n_insns(block)).map(|index| {
            let mut bytes = [0; 4];
            qemu_plugin_insn_data(qemu_plugin_tb_get_insn(block, index), &mut bytes, 4);
            format!("{:08x}", u32::from_be_bytes(bytes))
        });
        format!("{:x} {}", qemu_plugin_tb_vaddr(block), code.collect::<String>())
    };
    BLOCKS.lock().unwrap().push((runs, line));
}

extern "C" fn on_run(_: c_uint, runs: &AtomicU64) {
    runs.fetch_add(1, Relaxed);
}

#[rustfmt::skip]
extern "C" fn on_system_call(
    _: u64, _: c_uint, number: i64, _: u64, _: u64, _: u64, _: u64, _: u64, _: u64, _: u64, _: u64,
) {
    if number == SCHED_YIELD {
        write_counts();
    }
}

fn write_counts() {
    let blocks = BLOCKS.lock().unwrap();
    let counts = blocks.iter().map(|(runs, line)| (runs.swap(0, Relaxed), line));
    let lines = counts.filter(|&(runs, _)| runs > 0).map(|(runs, line)| format!("{runs} {line}\n"));
    let path = std::env::var_os("TUNEWHEN_COUNTS").expect("TUNEWHEN_COUNTS must be set");
    std::fs::write(path, lines.collect::<String>())
        .expect("TUNEWHEN_COUNTS must name a writable file");
}
