//! The family `conv`.

use tracelift::nn::ConvOptions;
use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    let strided = |dilation| ConvOptions::default().stride(c.ints("stride")).dilation(c.ints(dilation));
    let even = || strided("dilation").padding(c.ints("padding"));
    let uneven = |dilation| {
        let widths: Vec<_> = c.rows("padding").iter().map(|pair| (pair[0], pair[1])).collect();
        strided(dilation).uneven_padding(widths).groups(c.size("groups"))
    };
    Some(vec![match c.op() {
        "conv" => nn::conv_with(&c[0], &c[1], c.get(2), uneven("dilation")),
        "conv_general" => {
            let weight = if c.flag("flip") { c[1].flip(2..c[1].ndim()) } else { c[1].clone() };
            nn::conv_with(&c[0], &weight, None, uneven("kernel_dilation").input_dilation(c.ints("input_dilation")))
        }
        "conv_transpose" => {
            let options = even().output_padding(c.ints("output_padding")).groups(c.size("groups"));
            nn::conv_transpose_with(&c[0], &c[1], c.get(2), options)
        }
        "deform_conv2d" => {
            let groups = c[0].shape()[1] / c[2].shape()[1];
            nn::deform_conv2d(&c[0], &c[1], c.get(3), &c[2], c.get(4), even().groups(groups))
        }
        "unfold" => nn::unfold(&c[0], c.sizes("kernel"), even()),
        "fold" => nn::fold(&c[0], c.sizes("output_size"), c.sizes("kernel"), even()),
        _ => return None,
    }])
}
