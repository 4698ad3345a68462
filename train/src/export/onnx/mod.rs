//! Writes a float graph as ONNX, for other runtimes to check and to be timed on. Tensors are
//! `[1][channel][column][row]`: ONNX Runtime runs musicnn faster with time before bands.

mod proto;

use anyhow::{Result, bail};
use prost::Message;
use tunewhen::internal::Shape;

use crate::export::float::{Filters, FloatConv, FloatGraph, Layer};
use proto::{Attribute, Tensor};

pub(crate) fn export(float: &FloatGraph) -> Result<Vec<u8>> {
    let shapes = float.shapes();
    let mut writer = Writer(proto::Graph { name: "tunewhen".into(), ..Default::default() });
    let mut values: Vec<String> = (0..float.inputs.len()).map(|i| format!("input{i}")).collect();
    writer.0.inputs = values.iter().zip(&shapes).map(create_value_info).collect();
    for (layer, inputs) in &float.nodes {
        let names: Vec<&str> = inputs.iter().map(|&value| values[value].as_str()).collect();
        values.push(writer.add_layer(layer, &names, shapes[inputs[0]])?);
    }
    writer.0.outputs =
        values.last().zip(shapes.last()).map(create_value_info).into_iter().collect();
    let operator_set = proto::OperatorSet { version: 13 };
    Ok(proto::Model { ir_version: 8, graph: writer.0, operator_set }.encode_to_vec())
}

struct Writer(proto::Graph);

impl Writer {
    fn add_layer(&mut self, layer: &Layer, inputs: &[&str], input: Shape) -> Result<String> {
        Ok(match layer {
            Layer::Conv(conv) => self.add_conv_block(conv, inputs, input),
            Layer::Dense(filters) => {
                let flat = self.add_node("Flatten", &inputs[..1], vec![]);
                let dims = [filters.output_count(), input.len()];
                let [weights, bias] = self.add_weights_and_bias(filters, input.dims(), &dims);
                let sums = self.add_node(
                    "Gemm",
                    &[&flat, &weights, &bias],
                    vec![create_int_attribute("transB", 1)],
                );
                let axes = self.add_integer_constant(&[2, 3]);
                let sums = self.add_node("Unsqueeze", &[&sums, &axes], vec![]);
                self.add_epilogue(filters, sums)
            }
            Layer::Concat => self.add_node("Concat", inputs, vec![create_int_attribute("axis", 1)]),
            Layer::MaxAndMean => {
                let [max, mean] = ["ReduceMax", "ReduceMean"].map(|op| {
                    self.add_node(op, inputs, vec![create_ints_attribute("axes", &[2, 3])])
                });
                self.add_node("Concat", &[&max, &mean], vec![create_int_attribute("axis", 1)])
            }
            Layer::Apply(function) => {
                bail!("ONNX export supports no `Layer::Apply`; got {function:?}")
            }
        })
    }

    /// Pools before the activation, as core's kernels do, so that both runtimes do the same work.
    fn add_conv_block(&mut self, conv: &FloatConv, inputs: &[&str], input: Shape) -> String {
        let [[top, bottom], [left, right]] = conv.padding;
        let extent = [input.channels, conv.kernel[0], conv.kernel[1]];
        let pads = [left, top, right, bottom];
        let mut sums = self.add_convolution(&conv.filters, inputs[0], extent, pads, conv.pad_value);
        if conv.pool == [top + input.rows + bottom + 1 - conv.kernel[0], 1] {
            // The same as a pool over all rows, and faster in ONNX Runtime.
            sums = self.add_node("ReduceMax", &[&sums], vec![create_ints_attribute("axes", &[3])]);
        } else if conv.pool != [1, 1] {
            let pool = [conv.pool[1], conv.pool[0]];
            let pool = vec![
                create_ints_attribute("kernel_shape", &pool),
                create_ints_attribute("strides", &pool),
            ];
            sums = self.add_node("MaxPool", &[&sums], pool);
        }
        let output = self.add_epilogue(&conv.filters, sums);
        let Some(&residual) = inputs.get(1) else { return output };
        let (sources, outputs) = (conv.residual.len(), conv.filters.output_count());
        let mut residual = residual.to_string();
        if !conv.residual.iter().copied().eq(0..outputs) {
            // Outputs with no addend pick a channel of zeros, padded on at the end.
            let pads = self.add_integer_constant(&[0, 0, 0, 0, 0, 1, 0, 0]);
            let padded = self.add_node("Pad", &[&residual, &pads], vec![]);
            let source =
                |output| conv.residual.iter().position(|&t| t == output).unwrap_or(sources);
            let gather_indices =
                self.add_integer_constant(&(0..outputs).map(source).collect::<Vec<_>>());
            residual = self.add_node(
                "Gather",
                &[&padded, &gather_indices],
                vec![create_int_attribute("axis", 1)],
            );
        }
        self.add_node("Add", &[&output, &residual], vec![])
    }

    fn add_convolution(
        &mut self,
        filters: &Filters,
        input: &str,
        [channels, rows, columns]: [usize; 3],
        pads: [usize; 4],
        pad_value: f32,
    ) -> String {
        // ONNX pads with zeros, so the input is shifted by `-pad_value`.
        let (mut filters, mut input) = (filters.clone(), input.to_string());
        if pad_value != 0.0 {
            filters.absorb_input_affine(|_| (1.0, pad_value));
            let shift = self.add_float_constant(&[1], vec![-pad_value]);
            input = self.add_node("Add", &[&input, &shift], vec![]);
        }
        let dims = [filters.output_count(), channels, columns, rows];
        let [weights, bias] = self.add_weights_and_bias(&filters, [channels, rows, columns], &dims);
        self.add_node(
            "Conv",
            &[&input, &weights, &bias],
            vec![create_ints_attribute("pads", &pads)],
        )
    }

    /// Adds the weights and the bias as constants, each multiplied by its filter's direction.
    fn add_weights_and_bias(
        &mut self,
        filters: &Filters,
        [channels, rows, columns]: [usize; 3],
        dims: &[usize],
    ) -> [String; 2] {
        let outputs = 0..filters.output_count();
        let plane = rows * columns;
        let taps = (0..channels * plane)
            .map(|i| i / plane * plane + i % rows * columns + i % plane / rows);
        let weights = outputs.clone().flat_map(|output| {
            let (filter, direction) = (filters.weights.row(output), filters.direction(output));
            taps.clone().map(move |tap| filter[tap] * direction)
        });
        let weights = self.add_float_constant(dims, weights.collect());
        let bias = outputs.clone().map(|o| filters.bias[o] * filters.direction(o));
        [weights, self.add_float_constant(&[outputs.len()], bias.collect())]
    }

    fn add_epilogue(&mut self, filters: &Filters, mut value: String) -> String {
        let directions: Vec<f32> =
            (0..filters.output_count()).map(|o| filters.direction(o)).collect();
        value = self.add_per_channel_op("Mul", value, &directions, 1.0);
        if filters.relu {
            value = self.add_node("Relu", &[&value], vec![]);
        }
        value = self.add_per_channel_op("Mul", value, &filters.post_scale, 1.0);
        self.add_per_channel_op("Add", value, &filters.post_bias, 0.0)
    }

    fn add_per_channel_op(
        &mut self,
        op: &str,
        input: String,
        operands: &[f32],
        identity: f32,
    ) -> String {
        if operands.iter().all(|&operand| operand == identity) {
            return input;
        }
        let operands = self.add_float_constant(&[1, operands.len(), 1, 1], operands.to_vec());
        self.add_node(op, &[&input, &operands], vec![])
    }

    fn add_node(&mut self, op: &str, inputs: &[&str], attributes: Vec<Attribute>) -> String {
        let output = format!("{op}{}", self.0.nodes.len());
        let inputs = inputs.iter().map(ToString::to_string).collect();
        let node = proto::Node { inputs, output: output.clone(), op_type: op.into(), attributes };
        self.0.nodes.push(node);
        output
    }

    fn add_float_constant(&mut self, dims: &[usize], floats: Vec<f32>) -> String {
        self.add_constant(dims, Tensor { data_type: proto::FLOAT, floats, ..Default::default() })
    }

    fn add_integer_constant(&mut self, values: &[usize]) -> String {
        let tensor =
            Tensor { data_type: proto::INT64, ints: to_i64_vec(values), ..Default::default() };
        self.add_constant(&[values.len()], tensor)
    }

    fn add_constant(&mut self, dims: &[usize], tensor: Tensor) -> String {
        let name = format!("constant{}", self.0.initializers.len());
        self.0.initializers.push(Tensor { name: name.clone(), dims: to_i64_vec(dims), ..tensor });
        name
    }
}

fn to_i64_vec(values: &[usize]) -> Vec<i64> {
    values.iter().map(|&value| value as i64).collect()
}

fn create_int_attribute(name: &str, value: i64) -> Attribute {
    Attribute { name: name.into(), int: Some(value), ints: vec![], kind: proto::ATTRIBUTE_INT }
}

fn create_ints_attribute(name: &str, values: &[usize]) -> Attribute {
    Attribute {
        name: name.into(),
        int: None,
        ints: to_i64_vec(values),
        kind: proto::ATTRIBUTE_INTS,
    }
}

fn create_value_info((name, shape): (&String, &Shape)) -> proto::ValueInfo {
    let dims = to_i64_vec(&[1, shape.channels, shape.columns, shape.rows]);
    let dims = dims.into_iter().map(|value| proto::Dimension { value });
    let shape = proto::TensorShape { dims: dims.collect() };
    let tensor = proto::TensorType { element_type: proto::FLOAT, shape };
    proto::ValueInfo { name: name.clone(), value_type: proto::Type { tensor } }
}
