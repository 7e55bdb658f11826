package spore

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/fountain"
	"roost/proto/spore/internal/ratchet"
	"roost/proto/spore/internal/seal"
)

// A recording is bytes from the reference node; see testdata/spore/README.md.
type recording map[string][]hexBytes

func recorded(t *testing.T, name string) (r recording) {
	t.Helper()
	data, err := os.ReadFile("../../testdata/spore/" + name)
	must(t, err)
	must(t, json.Unmarshal(data, &r))
	return r
}

func parsed(t *testing.T, wire []byte) envelope.Envelope {
	t.Helper()
	e, err := envelope.Parse(wire)
	must(t, err)
	return e
}

func (r recording) prekey() seal.Pair { return seal.NewPair(bytes.NewReader(r["prekey_secret"][0])) }

// replay is the node that the library wrote to, having heard its announce.
func (r recording) replay(t *testing.T) (*world, *station) {
	w, s := hub(t, func(s *station) {
		seed := r["seed"][0]
		address := envelope.AddressOf(ed25519.NewKeyFromSeed(seed).Public().(ed25519.PublicKey))
		writer := &host{cfg: Config{Store: s.store}}
		writer.put(kindNode, keySeed, seedRecord{seal.Key(seed), address})
		writer.put(kindNode, keyPrekeys, prekeyRecord{Ring: seal.Ring{{Pair: r.prekey(), Minted: steadyStart}}})
		s.cfg.Mix = true
	})
	must(t, s.Follow(w.now, "news"))
	s.hearAll(r["announce"])
	return w, s
}

func (s *station) hearAll(frames []hexBytes) {
	for _, frame := range frames {
		s.Receive(s.w.now, "one", frame)
	}
	s.w.settle()
}

func TestReferenceDaemon(t *testing.T) {
	r := recorded(t, "daemon.json")
	announce := parsed(t, r["announce"][0])
	w, s := hub(t, func(s *station) { s.skew = time.Unix(int64(announce.Expiry), 0).Sub(wallStart) - time.Hour })
	must(t, s.Follow(w.now, "news"))
	s.hearAll(slices.Concat(r["announce"], r["relayed"], r["wanted"]))
	if p, _ := s.Peer(announce.Sender()); p.Name != "ref" || !s.CanSeal(p.Address) {
		t.Errorf("its announce gave %+v", p)
	}
	s.expect("flood")
	s.Receive(w.now, "two", r["want"][0])
	w.settle()
	s.expectOn(parsed(t, r["wanted"][0]), "two")

	mail := parsed(t, r["mail"][0])
	s.hearAll(r["mail"])
	held := s.archive.Find(mail.ID()).Held()
	if s.hearAll(r["receipt"]); !held || s.archive.Find(mail.ID()).Held() {
		t.Error("its receipt did not acknowledge the mail")
	}
}

func TestReferenceMail(t *testing.T) {
	r := recorded(t, "library.json")
	_, s := r.replay(t)
	s.hearAll([]hexBytes{r["ratchet"][1], r["ratchet"][0], r["sealed"][0]})
	s.expect("ratchet 1", "ratchet 0", "sealed")

	beacon, _ := envelope.ParseBeacon(parsed(t, r["announce"][0]).Payload)
	session, _ := ratchet.Respond(r.prekey(), beacon.Prekey)
	random := io.MultiReader(bytes.NewReader(r["ratchet_secret"][0]), s.w.random)
	session.Decrypt(time.Time{}, parsed(t, r["ratchet"][0]).Payload)
	same(t, "the reply", session.Encrypt(random, []byte("reply")), r["ratchet_reply_opened"][0])
	text, _ := session.Decrypt(time.Time{}, parsed(t, r["ratchet_turned"][0]).Payload)
	same(t, "the answer to it", text, []byte("ratchet 2"))
}

func TestReferenceTopics(t *testing.T) {
	r := recorded(t, "library.json")
	w, s := r.replay(t)
	must(t, s.SetTopicKey(w.now, "club", (*[32]byte)(r["topic_key"][0])))
	s.hearAll(slices.Concat(r["posts"], r["onion"]))
	w.run(10 * time.Minute)
	s.expect("open post", "keyed post", "two epochs on", "after healing", "through an onion")
	same(t, "the key id", []byte(keyID(s)), []byte(hex.EncodeToString(r["healed_key_id"][0])))
}

func TestReferenceFiles(t *testing.T) {
	r := recorded(t, "library.json")
	for _, kind := range []string{"open", "sealed"} {
		w, s := r.replay(t)
		frames := r[kind+"_file"]
		s.hearAll(frames[:1])
		offer := s.messages[0].File
		s.Fetch(w.now, offer.Magnet)
		s.hearAll(frames[1:])
		data, err := s.ReadFile(offer.Magnet)
		if err != nil || offer.Name != kind+".txt" || string(data) != strings.Repeat("0123456789", 300) {
			t.Errorf("%+v: %v", offer, err)
		}
	}
}

func TestReferenceFragments(t *testing.T) {
	r := recorded(t, "library.json")
	_, s := r.replay(t)
	s.hearAll(r["fragments"])
	s.expect(strings.Repeat("0123456789", 150))
	original, _ := s.Read(s.Find(s.messages[0].ID))
	ours := fountain.Split(original, 199, 8)
	for i, theirs := range r["fragments"] {
		same(t, "a fragment", ours[i].Wire(), theirs)
	}
}

func TestReferenceInvite(t *testing.T) {
	link := recorded(t, "library.json")["invite"][0]
	invite, err := ParseInvite(string(link))
	if must(t, err); invite.Name != "Jörg + co" {
		t.Errorf("%+v", invite)
	}
	same(t, "the link", []byte(invite.String()), link)
}
