//! Compares every kernel with naive implementations of convolution and matrix multiplication.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tunewhen::Kernel;
use tunewhen::internal::*;

const UNIT: Quantiser = Quantiser { scale: 1.0, zero_point: 0 };

fn generate_integers(random: &mut Rng, len: usize, limit: i8) -> Vec<i8> {
    let low = if limit == i8::MAX { i8::MIN } else { -limit };
    // Extreme values would overflow a narrow accumulator.
    match random.u8(..4) {
        0 => vec![low; len],
        1 => (0..len).map(|_| if random.bool() { low } else { limit }).collect(),
        _ => (0..len).map(|_| random.i8(low..=limit)).collect(),
    }
}

fn generate_epilogue(random: &mut Rng, channels: usize, fan_in: usize) -> Epilogue {
    let relu = random.bool();
    let mut generate_signed = || random.f32() * 2.0 - 1.0;
    let channel = |_| ChannelScale {
        scale: generate_signed() / (fan_in as f32).sqrt() / 40.0,
        bias: 20.0 * generate_signed(),
        post_scale: 1.5 * generate_signed(),
        post_bias: 20.0 * generate_signed(),
    };
    Epilogue { relu, channels: (0..channels).map(channel).collect() }
}

fn apply_epilogue(epilogue: &Epilogue, channel: usize, sum: i32) -> f32 {
    let ChannelScale { scale, bias, post_scale, post_bias } = epilogue.channels[channel];
    let linear = sum as f32 * scale + bias;
    (if epilogue.relu { linear.max(0.0) } else { linear }) * post_scale + post_bias
}

fn round_to_int8(value: f32) -> f32 {
    value.round_ties_even().clamp(-128.0, 127.0)
}

fn convolve(conv: &Conv, shape: Shape, input: &[i8], output: Shape, residual: &[i8]) -> Vec<f32> {
    let sum_at = |channel: usize, row: usize, column: usize| {
        let filter_len = shape.channels * conv.kernel[0] * conv.kernel[1];
        let mut weights = conv.weights[channel * filter_len..].iter();
        let mut sum = 0;
        for plane in 0..shape.channels {
            for y in (row..row + conv.kernel[0]).map(|y| y.wrapping_sub(conv.padding[0][0])) {
                for x in
                    (column..column + conv.kernel[1]).map(|x| x.wrapping_sub(conv.padding[1][0]))
                {
                    let value = if y < shape.rows && x < shape.columns {
                        input[(plane * shape.rows + y) * shape.columns + x]
                    } else {
                        conv.pad_values[plane]
                    };
                    let value = if conv.narrow_input { value.clamp(-64, 63) } else { value };
                    sum += i32::from(value) * i32::from(*weights.next().unwrap());
                }
            }
        }
        sum
    };
    let value = |index: usize| {
        let (channel, position) = (index / output.plane_len(), index % output.plane_len());
        let (row, column) = (position / output.columns, position % output.columns);
        let [rows, columns] = conv.pool;
        let pooled = (0..rows * columns)
            .map(|i| sum_at(channel, row * rows + i / columns, column * columns + i % columns));
        let mut value = apply_epilogue(&conv.epilogue, channel, pooled.max().unwrap());
        if let Some(source) = conv.residual.iter().position(|&(target, _)| target == channel) {
            let addend = residual[source * output.plane_len() + position];
            value += f32::from(addend) * conv.residual[source].1;
        }
        round_to_int8(value)
    };
    (0..output.len()).map(value).collect()
}

/// Runs `op` on integer inputs. An identity layer turns an int8 result of `len` values to float.
fn run_op(op: Op, inputs: &[(Shape, &[i8])], int8_len: Option<usize>, kernel: Kernel) -> Vec<f32> {
    let mut graph = Graph { inputs: inputs.iter().map(|input| input.0).collect(), nodes: vec![] };
    let quantise = |i: usize| graph.push(Op::Quantise(vec![UNIT; inputs[i].0.channels]), &[i]);
    let quantised: Vec<usize> = (0..inputs.len()).map(quantise).collect();
    let result = graph.push(op, &quantised);
    if let Some(len) = int8_len {
        let weights = (0..len * len).map(|i| i8::from(i % (len + 1) == 0)).collect();
        let unit = ChannelScale { scale: 1.0, bias: 0.0, post_scale: 1.0, post_bias: 0.0 };
        let epilogue = Epilogue { relu: false, channels: vec![unit; len] };
        graph.push(Op::Dense(Dense { weights, epilogue, requantise: false }), &[result]);
    }
    let floats: Vec<Vec<f32>> =
        inputs.iter().map(|i| i.1.iter().map(|&v| v.into()).collect()).collect();
    let floats: Vec<&[f32]> = floats.iter().map(Vec::as_slice).collect();
    Network::new(&graph, kernel).unwrap().run(&floats).unwrap()
}

fn check_conv(seed: u64, shape: Shape, channels: usize, kernel: [usize; 2], pool: [usize; 2]) {
    let random = &mut Rng::with_seed(seed);
    let padding = kernel.map(|len| [random.usize(..len), random.usize(..len)]);
    let pooled = |axis: usize, len: usize| {
        (len + padding[axis][0] + padding[axis][1] + 1 - kernel[axis]) / pool[axis]
    };
    let output = Shape { channels, rows: pooled(0, shape.rows), columns: pooled(1, shape.columns) };
    let fan_in = shape.channels * kernel[0] * kernel[1];
    // Winograd sums three weights: 3 * 42 is within the limit of some kernels, and 3 * 21 of all.
    let weight_limit = [WEIGHT_LIMIT, 42, 21][(seed % 3) as usize];
    let conv = Conv {
        kernel,
        padding,
        pad_values: generate_integers(random, shape.channels, i8::MAX),
        pool,
        narrow_input: seed % 2 == 1,
        weights: generate_integers(random, channels * fan_in, weight_limit),
        epilogue: generate_epilogue(random, channels, fan_in),
        residual: (0..channels * random.usize(..2)).rev().step_by(2).map(|c| (c, 0.3)).collect(),
    };
    let residual_shape = Shape { channels: conv.residual.len(), ..output };
    let input = generate_integers(random, shape.len(), i8::MAX);
    let residual = generate_integers(random, residual_shape.len(), i8::MAX);
    let inputs = [(shape, &input[..]), (residual_shape, &residual[..])];
    let inputs = &inputs[..if residual.is_empty() { 1 } else { 2 }];
    let expected = convolve(&conv, shape, &input, output, &residual);
    for kernel in Kernel::available() {
        let actual = run_op(Op::Conv(conv.clone()), inputs, Some(output.len()), kernel);
        assert!(actual == expected, "{kernel:?} differs");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn convolution_is_exact(
        seed: u64,
        inputs in prop_oneof![Just(1), 1..14usize],
        outputs in 1..=17usize,
        kernel in [1..6usize, 1..12usize],
        pool in [1..4usize, 1..4usize],
        extra_columns in 0..40usize,
    ) {
        let columns = kernel[1] + pool[1] - 1 + extra_columns;
        let shape = Shape { channels: inputs, rows: kernel[0] + pool[0] - 1, columns };
        check_conv(seed, shape, outputs, kernel, pool);
    }

    #[test]
    fn dense_layer_is_exact(seed: u64, fan_in in 1..300usize, outputs in 1..120usize, requantise: bool) {
        let random = &mut Rng::with_seed(seed);
        let weights = generate_integers(random, outputs * fan_in, WEIGHT_LIMIT);
        let dense = Dense { weights, epilogue: generate_epilogue(random, outputs, fan_in), requantise };
        let input = generate_integers(random, fan_in, i8::MAX);
        let expected = dense.weights.chunks(fan_in).enumerate().map(|(output, row)| {
            let sum = row.iter().zip(&input).map(|(&w, &x)| i32::from(w) * i32::from(x)).sum();
            let value = apply_epilogue(&dense.epilogue, output, sum);
            if requantise { round_to_int8(value) } else { value }
        });
        let expected: Vec<f32> = expected.collect();
        for kernel in Kernel::available() {
            let inputs = [(Shape::vector(fan_in), &input[..])];
            let actual = run_op(Op::Dense(dense.clone()), &inputs, requantise.then_some(outputs), kernel);
            prop_assert!(actual == expected, "{:?} differs", kernel);
        }
    }
}

#[test]
fn layers_shaped_like_both_models_are_exact() {
    let shape = |channels, rows, columns| Shape { channels, rows, columns };
    check_conv(1, shape(1, 96, 60), 5, [38, 7], [59, 1]);
    check_conv(2, shape(1, 12, 187), 3, [1, 128], [12, 1]);
    check_conv(3, shape(65, 1, 100), 21, [1, 7], [1, 1]);
    check_conv(4, shape(1, 6, 101), 8, [3, 3], [2, 2]);
    check_conv(5, shape(32, 4, 53), 16, [3, 3], [2, 2]);
}

#[test]
fn narrow_inputs_pooled_in_pairs_of_rows_are_exact() {
    for seed in (1..48).step_by(2) {
        let shape = Shape { channels: 5 + seed, rows: 4 + seed % 5, columns: 9 + seed };
        check_conv(seed as u64, shape, 1 + seed % 11, [3, 1 + seed % 4], [2, 1 + seed % 7 % 3]);
    }
}

/// Emulated runs set `TUNEWHEN_TEST_KERNEL` to the kernel expected for the emulated processor.
#[test]
fn fastest_supported_kernel_is_selected() {
    let best = Kernel::best().name();
    match std::env::var("TUNEWHEN_TEST_KERNEL") {
        Ok(expected) => assert_eq!(best, expected),
        #[cfg(target_arch = "x86_64")]
        Err(_) => assert_eq!(best != "reference", is_x86_feature_detected!("avx2")),
        #[cfg(target_arch = "arm")]
        Err(_) => {
            let features = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
            assert_eq!(best == "neon", features.contains(" neon"));
        }
        #[cfg(not(any(target_arch = "x86_64", target_arch = "arm")))]
        Err(_) => assert_eq!(best != "reference", cfg!(target_arch = "aarch64")),
    }
}
