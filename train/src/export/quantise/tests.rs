use faer::Mat;
use fastrand::Rng;
use tunewhen::Kernel;
use tunewhen::internal::{Network, Op, Shape};

use super::quantise;
use crate::export::float::{Filters, FloatConv, FloatGraph, Layer};
use crate::stats::centred_cosine;

/// Random filters whose batch norms differ a hundredfold in scale, and in sign.
fn generate_filters(rng: &mut Rng, outputs: usize, inputs: usize) -> Filters {
    let mut sample_signed = || rng.f32() * 2.0 - 1.0;
    Filters {
        weights: Mat::from_fn(outputs, inputs, |_, _| sample_signed() / (inputs as f32).sqrt()),
        bias: (0..outputs).map(|_| 0.2 * sample_signed()).collect(),
        relu: true,
        post_scale: (0..outputs)
            .map(|_| 10f32.powf(sample_signed()) * sample_signed().signum())
            .collect(),
        post_bias: (0..outputs).map(|_| 0.2 * sample_signed()).collect(),
    }
}

#[test]
fn pooled_3x3_cnn_with_a_residual_stays_close_to_float() {
    let rng = &mut Rng::with_seed(7);
    let input = Shape { channels: 1, rows: 12, columns: 21 };
    let mut conv = |outputs, channels: usize, pool, pad_value, residual| {
        let filters = generate_filters(rng, outputs, channels * 9);
        let (kernel, padding) = ([3, 3], [[1, 1], [1, 1]]);
        Layer::Conv(FloatConv { filters, kernel, padding, pad_value, pool, residual })
    };
    let mut graph = FloatGraph::new(vec![input]);
    let first = graph.push(conv(6, 1, [2, 2], 0.5, vec![]), &[0]);
    let second = graph.push(conv(32, 6, [1, 1], 0.0, vec![7, 0, 3, 2, 5, 1]), &[first, first]);
    let third = graph.push(conv(10, 32, [2, 2], 0.0, vec![]), &[second]);
    let hidden = graph.push(Layer::Dense(generate_filters(rng, 24, 10 * 3 * 5)), &[third]);
    graph.push(Layer::Dense(generate_filters(rng, 16, 24)), &[hidden]);

    let mut sample = || {
        let level = rng.f32();
        (0..input.len()).map(|_| level + rng.f32()).collect::<Vec<f32>>()
    };
    let samples: Vec<_> = (0..600).map(|_| sample()).collect();
    let (calibration, held_out) = samples.split_at(500);
    let calibration: Vec<_> = calibration.iter().map(|sample| vec![&sample[..]]).collect();
    let quantised = quantise(&graph, &calibration).unwrap();
    let network = Network::new(&quantised, Kernel::best()).unwrap();

    let narrow = quantised.nodes.iter().filter_map(|node| match &node.op {
        Op::Conv(conv) if conv.narrow_input => Some(&conv.weights),
        _ => None,
    });
    let [weights] = narrow.collect::<Vec<_>>()[..] else {
        panic!("expected exactly 1 convolution with a narrow input")
    };
    for rows in weights.chunks(9) {
        let get_weight = |tap: usize| i16::from(rows[tap]);
        assert!(
            (0..3).all(|tap| (get_weight(tap) + get_weight(tap + 6)).abs()
                + get_weight(tap + 3).abs()
                <= 127)
        );
    }

    let float: Vec<_> = held_out.iter().map(|sample| graph.run(&[sample])).collect();
    let int8: Vec<_> = held_out.iter().map(|sample| network.run(&[sample]).unwrap()).collect();
    let cosine = centred_cosine(&float, &int8);
    assert!(cosine > 0.99, "{cosine}");
}
