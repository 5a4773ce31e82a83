//! `printf` reads its arguments as the compiler laid them out, on any platform.

use cuda_sim::__private::{Device, Launch, Module, Settings};

/// A kernel that prints -2, 7 and -3 as `long`s of this size, with an `int` and a `long long`.
fn ptx(long_size: u64) -> String {
    let format = b"%ld %lu %lx %d %lld\0".map(|byte| byte.to_string()).join(", ");
    let (bits, [second, third, int]) = (8 * long_size, [1, 2, 3].map(|index| index * long_size));
    let long_long = (int + 4).next_multiple_of(8);
    format!(
        ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
        .global .b8 text[20] = {{{format}}};
        .entry print() {{
            .reg .b64 %rd<2>;
            .local .align 8 .b8 list[40];
            .param .b64 format; .param .b64 values; .param .b32 count;
            st.local.b{bits} [list], -2;
            st.local.b{bits} [list+{second}], 7;
            st.local.b{bits} [list+{third}], -3;
            st.local.b32 [list+{int}], 5;
            st.local.b64 [list+{long_long}], 0x100000000;
            cvta.global.u64 %rd0, text; st.param.b64 [format], %rd0;
            cvta.local.u64 %rd1, list; st.param.b64 [values], %rd1;
            call (count), vprintf, (format, values);
        }}"
    )
}

fn printed(device: &Device, module: &Module<'_>) -> String {
    let launch = Launch {
        name: "print",
        grid: [1; 3],
        block: [1; 3],
        cluster: None,
        shared_bytes: 0,
        cooperative: false,
        params: &[],
        pointers: &[],
        is_checked: false,
        settings: Settings::default(),
    };
    let mut text = Vec::new();
    device.launch(&module.kernel("print").unwrap(), &launch, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn each_module_has_the_long_of_its_own_compiler() {
    let texts = [4, 8].map(|size| format!("{}\n// bits in long: {}\n", ptx(size), 8 * size));
    let device = Device::new();
    let [narrow, wide] = texts.each_ref().map(|text| device.load(text).unwrap());
    assert_eq!(printed(&device, &narrow), "-2 7 fffffffd 5 4294967296");
    assert_eq!(printed(&device, &wide), "-2 7 fffffffffffffffd 5 4294967296");
}

#[test]
fn a_module_with_no_record_has_the_long_of_the_platform() {
    let (device, text) = (Device::new(), ptx(size_of::<std::ffi::c_long>() as u64));
    let expected = format!("-2 7 {:x} 5 4294967296", -3 as std::ffi::c_long);
    assert_eq!(printed(&device, &device.load(&text).unwrap()), expected);
}
