//! Products of matrices that are spread over a wave's lanes: CDNA's MFMA, and RDNA's WMMA.

pub(super) mod mfma;
mod mfma_layout;
mod operand;
pub(super) mod wmma;
