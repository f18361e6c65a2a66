//! What a function knows of its frame and its landing pads. Each fact must survive printing.

use mirdiff_mir::{Function, Stage, Traits, text, verify};

/// The function as it is read, and as it is read again after printing.
fn both_readings(index: usize) -> [Function; 2] {
    let first =
        text::parse(include_str!("frames.mir"), None).unwrap().functions.remove(index).unwrap();
    verify(&first).unwrap();
    let second = text::parse(&text::print([&first]), None).unwrap().functions.remove(0).unwrap();
    [first, second]
}

#[test]
fn a_frame_that_is_laid_out_has_offsets() {
    for function in both_readings(0) {
        let frame = &function.frame;
        assert!(frame.is_laid_out);
        assert_eq!((function.stage, frame.stack_size), (Stage::Framed, 40));
        let offsets: Vec<_> = frame.stack.keys().map(|slot| frame.offset(slot)).collect();
        assert_eq!(offsets, [Some(-16), Some(-24), Some(-40), None]);
        let objects: Vec<_> = frame.stack.values().collect();
        assert_eq!(function.registers().regs[objects[0].saved.unwrap().reg].name, "rbx");
        assert_eq!(&frame.stack[frame.protector.unwrap()], objects[1]);
        assert_eq!(function.context.text(objects[2].name.unwrap()), "a.i");
        assert_eq!(objects[2].number, Some(3));
        assert!(objects[3].is_variable_sized);
        assert!(text::print([&function]).contains("savePoint: '%bb.1'"));
        assert_eq!(function.compacted().frame.stack.len(), 4);
    }
}

#[test]
fn stale_offsets_do_not_make_a_layout() {
    for function in both_readings(1) {
        let (frame, marker) = (&function.frame, function.all_insts().next().unwrap());
        assert!(!frame.is_laid_out);
        assert_eq!(frame.offset(frame.protector.unwrap()), None);
        assert_eq!(function.lifetime_object(marker), frame.protector);
    }
}

#[test]
fn only_the_call_between_the_labels_has_a_landing_pad() {
    for function in both_readings(2) {
        let pad = function.blocks()[2];
        let calls = function.all_insts().filter(|&inst| function.opcode(inst).is(Traits::CALL));
        let pads: Vec<_> = calls.map(|call| function.landing_pad(call)).collect();
        assert_eq!(pads, [None, Some(pad), None]);
        assert_eq!(function.landing_label(pad), function.insts(pad).nth(1));
    }
}
