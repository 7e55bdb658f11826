package pigeonhole

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
)

func TestAQuickBoxLooksLikeAnyLargeOne(t *testing.T) {
	if _, ok := testStream.Read().Twin(); ok {
		t.Fatal("an ordinary stream has a twin")
	}
	plain := testStream.Twinned(testStream.Read().Index())
	at, ok := plain.Read().Twin()
	if !ok || at.BoxID() == plain.Read().BoxID() {
		t.Fatal("the twin has no boxes of its own")
	}
	twin := plain.At(at).Advance(3)
	for _, data := range [][]byte{nil, []byte("short"), bytes.Repeat([]byte{7}, QuickSize)} {
		box := twin.Seal(data)
		if !box.Verify() || box.Size() != MixnetSize || box.ID != twin.Read().BoxID() {
			t.Errorf("%d bytes made a box of %d that a replica would refuse", len(data), box.Size())
		}
		if got, err := twin.Read().Open(box); err != nil || !bytes.Equal(got, data) {
			t.Errorf("it opens to %d bytes, and %v", len(got), err)
		}
		if again, ok := twin.Sign(data).Box(); !ok || !bytes.Equal(again.Ciphertext, box.Ciphertext) {
			t.Error("it cannot be made again from what readers keep")
		}
		if _, err := twin.Advance(1).Read().Open(box); err == nil {
			t.Error("it opens in another place")
		}
	}
	forged := twin.Sign([]byte("true"))
	forged.Data = []byte("false")
	if _, ok := forged.Box(); ok {
		t.Error("a reader could forge a box")
	}
}

// A piece that is aborted is replaced by an empty one, whose padding would give a shared keystream away.
func TestTwoQuickBoxesInOnePlaceShareNoKeystream(t *testing.T) {
	plain := testStream.Twinned(testStream.Read().Index())
	at, _ := plain.Read().Twin()
	empty, other := plain.At(at).Seal(nil), plain.At(at).Seal([]byte("x"))
	if bytes.Equal(empty.Ciphertext[100:116], other.Ciphertext[100:116]) {
		t.Error("their padding is encrypted alike")
	}
}

// The sum is of a box that Python's hpqc made by the table in docs/conformance.md.
func TestAQuickBoxHasTheDocumentedForm(t *testing.T) {
	const want = "64eab883d5cc468ec6c4789ca9831d0c59b099b915ec543871fd3d422ab51bf0"
	plain := testStream.Twinned(testStream.Read().Index())
	at, _ := plain.Read().Twin()
	box := plain.At(at).Advance(1).Seal([]byte("hello"))
	if got := fmt.Sprintf("%x", sha256.Sum256(slices.Concat(box.ID[:], box.Signature[:], box.Ciphertext))); got != want {
		t.Errorf("its sum is %s", got)
	}
}
