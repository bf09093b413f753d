use tracelift::prelude::*;

use super::message;

#[test]
fn every_element_type_makes_the_round_trip() {
    fn check<T: Element>(elements: [T; 2]) -> DType {
        let x = array(elements);
        assert_eq!((x.shape(), x.is_weak()), (&[2][..], false));
        assert_eq!((x.as_slice::<T>(), x.to_vec::<T>()), (&elements[..], elements.to_vec()));
        assert_eq!(array(elements[1]).item::<T>(), elements[1]);
        x.dtype()
    }
    let dtypes = [
        check([false, true]),
        check([1, i8::MIN]),
        check([1, i16::MIN]),
        check([1, i32::MIN]),
        check([1, i64::MIN]),
        check([1, u8::MAX]),
        check([1, u16::MAX]),
        check([1, u32::MAX]),
        check([1, u64::MAX]),
        check([f16::ONE, f16::MAX]),
        check([bf16::ONE, bf16::MAX]),
        check([1.0, f32::MAX]),
        check([1.0, f64::MAX]),
        check([Complex::new(1.0f32, 2.0); 2]),
        check([Complex::new(1.0f64, 2.0); 2]),
    ];
    assert_eq!(dtypes, DType::ALL);
}

#[test]
fn literals_and_sizes_are_weak() {
    let types = [array(0.1), array(3), array(3usize), array(0.1f32), array(3u8), array(true), array([0.1])];
    let expected = [(F64, true), (I64, true), (I64, true), (F32, false), (U8, false), (Bool, false), (F64, false)];
    assert_eq!(types.map(|x| (x.dtype(), x.is_weak())), expected);
    assert!(message(|| array(usize::MAX)).contains("does not fit"));
}

#[test]
fn nesting_gives_the_shape() {
    let rows = vec![[[1, 2], [3, 4], [5, 6]]];
    assert_eq!(array(&rows).shape(), [1, 3, 2]);
    assert_eq!(array(&rows[0][1..]).to_vec::<i32>(), [3, 4, 5, 6]);
    assert_eq!(array(&rows).to_nested::<Vec<[[i32; 2]; 3]>>(), rows);
    assert_eq!(array(Vec::<[f32; 3]>::new()).shape(), [0, 3]);
    assert_eq!(array([[0.0; 0]; 2]).to_nested::<Vec<Vec<f64>>>(), [[0.0; 0]; 2]);
    assert_eq!(Array::from_vec(vec![1, 2, 3, 4], [2, 2]).to_nested::<[Vec<i64>; 2]>(), [[1, 2], [3, 4]]);
}

#[test]
fn shapes_that_do_not_fit_are_errors() {
    assert!(message(|| array(vec![vec![1, 2], vec![3]])).contains("others differ"));
    assert!(message(|| array([vec![], vec![3]])).contains("others differ"));
    assert!(message(|| Array::from_slice(&[1, 2, 3], [2, 2])).contains("i32[2,2] takes 4 elements, but there are 3"));
    assert!(message(|| Array::from_slice(&[0u8; 0], [1_usize << 32; 2])).contains("too large"));
    assert!(message(|| array([1, 2]).item::<i32>()).contains("i32[2] has 2 elements"));
    assert!(message(|| array([1, 2]).to_nested::<[i32; 3]>()).contains("[i32; 3]"));
}

#[test]
fn reading_converts_only_without_loss() {
    assert_eq!(array(0.1f32).item::<f64>(), f64::from(0.1f32));
    assert_eq!(array(0.1).item::<f32>(), 0.1);
    assert_eq!(array([1i64, 2]).to_vec::<usize>(), [1, 2]);
    assert_eq!(array([true, false]).to_vec::<f32>(), [1.0, 0.0]);
    assert!(message(|| array([0.1]).to_vec::<f32>()).contains("astype(F32)"));
    assert!(message(|| array(2.5).item::<i64>()).contains("f64[] as i64"));
    assert!(message(|| array([1i32]).item::<f32>()).contains("i32[1] as f32"));
    assert!(message(|| array(f16::ONE).item::<bf16>()).contains("f16[] as bf16"));
    assert!(message(|| array([1, -1]).to_vec::<usize>()).contains("holds -1"));
    assert!(message(|| array([1.0f32]).as_slice::<f64>().len()).contains("to_vec"));
}
