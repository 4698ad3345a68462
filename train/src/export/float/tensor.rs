//! The float values that a graph passes between nodes.

use tunewhen::internal::Shape;

#[derive(Clone)]
pub(crate) struct Tensor {
    pub shape: Shape,
    pub values: Vec<f32>,
}

impl Tensor {
    pub(crate) fn vector(values: Vec<f32>) -> Self {
        Self { shape: Shape::vector(values.len()), values }
    }

    pub(crate) fn planes(&self) -> std::slice::Chunks<'_, f32> {
        self.values.chunks(self.shape.plane_len())
    }
}
