package spore

import (
	"testing"
	"time"
)

func TestARotationAndAHealingAtOnceEndInOneKey(t *testing.T) {
	w, a, b := pair(t)
	for _, s := range []*station{a, b} {
		must(t, s.SetTopicKey(w.now, "club", &[32]byte{1}))
	}
	w.disconnect(a, b)
	must(t, a.Rotate(w.now, "club"))
	must(t, b.Heal(w.now, "club", []Address{a.Address()}))
	w.connect(a, b)
	w.run(time.Minute)
	a.post(Draft{Topic: "club", Text: "from a"})
	b.post(Draft{Topic: "club", Text: "from b"})
	w.run(time.Minute)
	a.expect("from b")
	b.expect("from a")
}

func TestWhoeverWasLeftOutCannotHealFromTheOldKey(t *testing.T) {
	w, a, b := pair(t)
	out := w.add("out")
	w.connect(a, out)
	for _, s := range []*station{a, b, out} {
		must(t, s.SetTopicKey(w.now, "club", &[32]byte{1}))
	}
	w.run(time.Minute)
	must(t, a.Heal(w.now, "club", []Address{b.Address()}))
	must(t, a.Rotate(w.now, "club"))
	before, _ := a.Topic("club")
	must(t, out.Heal(w.now, "club", []Address{a.Address()}))
	w.run(time.Minute)
	if after, _ := a.Topic("club"); after.KeyID != before.KeyID || len(after.Members) != 1 {
		t.Errorf("the topic went from %+v to %+v", before, after)
	}
}
