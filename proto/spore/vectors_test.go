package spore

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"roost/proto/spore/internal/armor"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
	"roost/proto/spore/internal/topickey"
)

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

func upstreamVectors(t *testing.T, name string, into any) {
	t.Helper()
	data, err := os.ReadFile("../../../shared/vectors/spore/" + name)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("upstream's vectors are not beside the checkout")
	}
	must(t, err)
	must(t, json.Unmarshal(data, into))
}

func same(t *testing.T, what string, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) || len(want) == 0 {
		t.Errorf("%s is %x, want %x", what, got, want)
	}
}

func TestUpstreamEnvelopeVectors(t *testing.T) {
	var v map[string]string
	upstreamVectors(t, "vectors.json", &v)
	raw := func(name string) []byte {
		b, err := hex.DecodeString(v[name])
		must(t, err)
		return b
	}
	key := ed25519.NewKeyFromSeed(raw("seed"))
	e := envelope.Envelope{Flags: envelope.Flood, Hops: 16, Expiry: 1700000000, Dest: topicAddress("news"), Payload: []byte("the dam holds")}
	signed := e.Sign(key)
	for name, got := range map[string][]byte{
		"pubkey": signed.Src, "addr": new(signed.Sender())[:], "topic_news": e.Dest[:],
		"unsigned_wire": e.Wire(), "unsigned_id": new(e.ID())[:], "signed_wire": signed.Wire(), "signed_id": new(signed.ID())[:],
	} {
		same(t, name, got, raw(name))
	}
	same(t, "armor", []byte(armor.Encode(signed.Wire())), []byte(v["armor"]))

	w, s := hub(t, func(s *station) { s.skew = time.Unix(1699990000, 0).Sub(wallStart) })
	must(t, s.Follow(w.now, "news"))
	s.Receive(w.now, "one", raw("tampered_wire"))
	s.Import(w.now, []byte(v["armor"]))
	w.settle()
	if s.expect("the dam holds"); s.Counters().Forged != 1 {
		t.Error("the tampered envelope should parse and fail its signature")
	}
}

func TestUpstreamWorkedVectors(t *testing.T) {
	var v struct {
		Signing map[string]hexBytes
		Armor   struct {
			Text string
			Wire hexBytes
		} `json:"armor_with_line_breaks"`
		Mix   map[string]hexBytes `json:"topic_mix"`
		KeyID map[string]hexBytes `json:"topic_key_id"`
	}
	upstreamVectors(t, "worked.json", &v)
	if e, err := envelope.Parse(slices.Concat(v.Signing["preimage"], v.Signing["signature"])); err != nil || !e.Verify(v.Signing["pubkey"]) {
		t.Errorf("the signature does not verify: %v", err)
	}
	same(t, "armor", slices.Collect(armor.Scan([]byte(v.Armor.Text)))[0].Wire, v.Armor.Wire)
	same(t, "mix", new(topickey.Mix([32]byte(v.Mix["key"]), [32]byte(v.Mix["contribution"])))[:], v.Mix["result"])
	same(t, "key id", []byte(topickey.ID([32]byte(v.KeyID["key"]))), []byte(hex.EncodeToString(v.KeyID["key_id"])))
}

func TestUpstreamManifestsAndVersionTwo(t *testing.T) {
	var v struct {
		Same map[string]struct {
			Depth   int
			Length  uint64 `json:"total_len"`
			Name    string
			IDs     []hexBytes
			Encoded hexBytes
		} `json:"same_in_v1"`
		Not map[string]hexBytes `json:"not_v1"`
	}
	upstreamVectors(t, "v2_excerpt.json", &v)
	for _, name := range []string{"manifest_leaf", "manifest_tree"} {
		want := v.Same[name]
		m, ok := file.ParseManifest(want.Encoded)
		if !ok || m.Depth != want.Depth || m.Length != want.Length || m.Name != want.Name || m.ChunkSize != 4096 || m.IDs[1] != ID(want.IDs[1]) {
			t.Errorf("%s: %+v", name, m)
		}
		same(t, name, m.Encode(), want.Encoded)
	}
	for name, frame := range v.Not {
		if _, err := envelope.Parse(frame); !errors.Is(err, envelope.ErrVersion) || IsRaw(frame) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUpstreamWrappedPacketIsNotRaw(t *testing.T) {
	var v struct{ Envelope, Packet hexBytes }
	upstreamVectors(t, "reticulum_wrapped.json", &v)
	if IsRaw(v.Packet) || !IsRaw(v.Envelope) || len(v.Packet)-len(v.Envelope) != radioRawMTU-radioWrappedMTU {
		t.Fail()
	}
}

// About one Reticulum destination in 65,536 has announces that also parse as an envelope.
func TestAnnounceThatParsesAsAnEnvelopeIsNotRaw(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	announce := append([]byte{1, 0}, make([]byte, 165)...)
	for parses := false; !parses; {
		_, _ = random.Read(announce[19:])
		identity := sha256.Sum256(announce[19:83])
		destination := sha256.Sum256(slices.Concat(announce[83:93], identity[:16]))
		copy(announce[2:], destination[:16])
		_, err := envelope.Parse(announce)
		parses = err == nil
	}
	if IsRaw(announce) {
		t.Error("taken for SPORE")
	}
	if announce[10]++; !IsRaw(announce) {
		t.Error("without its destination hash it is an envelope")
	}
}

func TestBusChecksum(t *testing.T) {
	frame := AddChecksum([]byte("abc"))
	same(t, "frame", frame, []byte("abc\xba\x78\x16\xbf"))
	wire, good := StripChecksum(frame)
	_, damaged := StripChecksum(frame[1:])
	_, short := StripChecksum(frame[:2])
	if string(wire) != "abc" || !good || damaged || short {
		t.Fail()
	}
}
