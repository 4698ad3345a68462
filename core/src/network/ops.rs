//! Our ops as tract sees them.

use std::fmt;

use tract_core::internal::*;

use super::conv::PackedConv;
use super::dense::PackedDense;
use super::epilogue::round_to_i8;
use super::pointwise::{max_and_mean, quantise};
use super::{Function, Kernel, Op as Stored, Quantiser, Shape};

enum Prepared {
    Quantise(Vec<Quantiser>),
    Conv(Box<PackedConv>),
    Dense(PackedDense),
    Concat,
    MaxAndMean(Vec<Quantiser>),
    Apply(Function),
}

/// An op checked against its inputs, with its weights packed.
#[derive(Clone)]
pub(super) struct FusedOp {
    prepared: Arc<Prepared>,
    has_int8_output: bool,
    shape: Shape,
}

impl FusedOp {
    pub(crate) fn new(op: &Stored, inputs: &[&TypedFact], kernel: Kernel) -> TractResult<Self> {
        let inputs: Vec<_> = inputs.iter().copied().map(describe).collect::<TractResult<_>>()?;
        let (prepared, has_int8_output, shape) = match (op, inputs.as_slice()) {
            (Stored::Quantise(quantisers), &[(false, input)])
                if quantisers.len() == input.channels =>
            {
                (Prepared::Quantise(quantisers.clone()), true, input)
            }
            (Stored::Conv(conv), &[(true, input)] | &[(true, input), (true, _)]) => {
                let residual = inputs.get(1).map(|&(_, shape)| shape);
                let packed = PackedConv::new(conv, input, residual, kernel)?;
                let shape = packed.output;
                (Prepared::Conv(Box::new(packed)), true, shape)
            }
            (Stored::Dense(dense), &[(true, input)]) => {
                let packed = PackedDense::new(dense, input.len(), kernel)?;
                let shape = Shape::vector(dense.epilogue.channels.len());
                (Prepared::Dense(packed), dense.requantise, shape)
            }
            (Stored::Concat, &[(is_int8, first), ..]) => {
                let channels = inputs.iter().map(|(_, shape)| shape.channels).sum();
                let joined = |shape: Shape| Shape { channels, ..shape };
                let fits = |&(other, shape)| other == is_int8 && joined(shape) == joined(first);
                ensure!(
                    inputs.iter().all(fits),
                    "the inputs of `Concat` must have one type and plane size; got {inputs:?}"
                );
                (Prepared::Concat, is_int8, joined(first))
            }
            (Stored::MaxAndMean(quantisers), &[(true, input)])
                if quantisers.len() == input.channels =>
            {
                (Prepared::MaxAndMean(quantisers.clone()), false, Shape::vector(2 * input.channels))
            }
            (Stored::Apply(function), &[(false, input)]) => {
                (Prepared::Apply(*function), false, input)
            }
            _ => bail!(
                "its inputs have the wrong number, type or size; got (is int8, shape) {inputs:?}"
            ),
        };
        shape.validate()?;
        Ok(Self { prepared: Arc::new(prepared), has_int8_output, shape })
    }

    /// About how many values it writes, and how many products it takes.
    pub(crate) fn estimate_cost(&self) -> [u64; 2] {
        let products = match &*self.prepared {
            Prepared::Conv(conv) => conv.count_products(),
            _ => 0,
        };
        [self.shape.len() as u64, products]
    }

    fn create_tensor<T: Datum + Copy>(&self, values: &[T]) -> TractResult<Tensor> {
        Tensor::from_shape(&self.shape.dims(), values)
    }

    fn concat<T: Datum + Copy>(&self, inputs: &[TValue]) -> TractResult<Tensor> {
        let parts = inputs.iter().map(|input| get_tensor_values::<T>(input));
        self.create_tensor(&parts.collect::<TractResult<Vec<_>>>()?.concat())
    }
}

/// Whether a value is int8 or float, and its shape.
pub(super) fn describe(fact: &TypedFact) -> TractResult<(bool, Shape)> {
    let Some(&[channels, rows, columns]) = fact.shape.as_concrete() else {
        bail!("a tensor must have three dimensions; got {:?}", fact.shape)
    };
    Ok((fact.datum_type == DatumType::I8, Shape { channels, rows, columns }))
}

pub(super) fn get_tensor_values<T: Datum>(tensor: &Tensor) -> TractResult<&[T]> {
    tensor.try_as_plain_ram()?.as_slice()
}

impl EvalOp for FusedOp {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let input = &inputs[0];
        let output = match &*self.prepared {
            Prepared::Quantise(quantisers) => {
                self.create_tensor(&quantise(get_tensor_values(input)?, quantisers))
            }
            Prepared::Conv(conv) => {
                let residual =
                    inputs.get(1).map_or(Ok(&[][..]), |residual| get_tensor_values(residual))?;
                let mut output = Tensor::zero::<i8>(&self.shape.dims())?;
                conv.run(
                    get_tensor_values(input)?,
                    residual,
                    output.try_as_plain_ram_mut()?.as_slice_mut()?,
                );
                Ok(output)
            }
            Prepared::Dense(dense) if self.has_int8_output => {
                let outputs = dense.run(get_tensor_values(input)?);
                self.create_tensor(&outputs.into_iter().map(round_to_i8).collect::<Vec<_>>())
            }
            Prepared::Dense(dense) => self.create_tensor(&dense.run(get_tensor_values(input)?)),
            Prepared::Concat if self.has_int8_output => self.concat::<i8>(&inputs),
            Prepared::Concat => self.concat::<f32>(&inputs),
            Prepared::MaxAndMean(quantisers) => {
                self.create_tensor(&max_and_mean(get_tensor_values(input)?, quantisers))
            }
            Prepared::Apply(function) => {
                self.create_tensor(&function.apply(get_tensor_values(input)?))
            }
        };
        Ok(tvec![output?.into_tvalue()])
    }
}

impl TypedOp for FusedOp {
    as_op!();

    fn output_facts(&self, _: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        let datum_type = if self.has_int8_output { DatumType::I8 } else { DatumType::F32 };
        Ok(tvec![datum_type.fact(self.shape.dims())])
    }
}

impl Op for FusedOp {
    op_as_typed_op!();

    fn name(&self) -> StaticName {
        StaticName::from(match *self.prepared {
            Prepared::Quantise(_) => "Quantise",
            Prepared::Conv(_) => "FusedConv",
            Prepared::Dense(_) => "FusedDense",
            Prepared::Concat => "Concat",
            Prepared::MaxAndMean(_) => "MaxAndMean",
            Prepared::Apply(_) => "Apply",
        })
    }
}

impl fmt::Debug for FusedOp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} to {:?}", self.name(), self.shape.dims())
    }
}

impl PartialEq for FusedOp {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.prepared, &other.prepared)
    }
}

impl Eq for FusedOp {}
