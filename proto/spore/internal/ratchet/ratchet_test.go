package ratchet

import (
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"roost/proto/spore/internal/seal"
)

func sessions() (random io.Reader, initiator, responder Session) {
	random = rand.NewChaCha8([32]byte{})
	a, b := seal.NewPair(random), seal.NewPair(random)
	initiator, _ = Initiate(random, a, b.Public)
	responder, _ = Respond(b, a.Public)
	return random, initiator, responder
}

func TestLateMessagesOpenOnceUntilPruned(t *testing.T) {
	random, a, b := sessions()
	now := time.Unix(1000, 0)
	opens := func(s *Session, message []byte) bool { _, ok := s.Decrypt(random, now, message); return ok }
	first, second, third, fourth := a.Encrypt(nil), a.Encrypt(nil), a.Encrypt(nil), a.Encrypt(nil)
	if b.CanSend() || !opens(&b, third) || !opens(&a, b.Encrypt(nil)) || !opens(&b, a.Encrypt(nil)) {
		t.Fatal("the ratchet did not turn")
	}
	if !opens(&b, fourth) || opens(&b, fourth) || opens(&b, third) {
		t.Fatal("a late message must open exactly once")
	}
	if !b.Prune(now.Add(-time.Second), 1) || opens(&b, first) {
		t.Fatal("the count did not bound the skipped keys")
	}
	if !b.Prune(now, 10) || opens(&b, second) {
		t.Fatal("age did not bound the skipped keys")
	}
}

func TestSenderStopsWithinTheGapThatCanBeSkipped(t *testing.T) {
	random, a, b := sessions()
	var last []byte
	for a.CanSend() {
		last = a.Encrypt(nil)
	}
	a.Encrypt(nil)
	if _, ok := b.Decrypt(random, time.Time{}, a.Encrypt(nil)); ok {
		t.Error("skipped more than the limit")
	}
	if _, ok := b.Decrypt(random, time.Time{}, last); !ok {
		t.Error("the last message of a chain did not open")
	}
}

func FuzzDecrypt(f *testing.F) {
	random, a, b := sessions()
	a.Encrypt(nil)
	b.Decrypt(random, time.Time{}, a.Encrypt(nil))
	f.Add(a.Encrypt([]byte("mail")))
	f.Fuzz(func(t *testing.T, message []byte) {
		s := b
		s.Skipped = slices.Clone(b.Skipped)
		if _, ok := s.Decrypt(random, time.Time{}, message); !ok && !reflect.DeepEqual(s, b) {
			t.Fatal("a bad message changed the session")
		}
	})
}
