package spore

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"roost/proto/spore/internal/armor"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
)

// IsRaw reports whether a frame from a radio that is shared with Reticulum is a bare envelope.
// The first byte cannot tell: 01 also starts a Reticulum announce, and about one destination in
// 65,536 has a key that makes its announces the right length for an envelope.
func IsRaw(frame []byte) bool {
	_, err := envelope.Parse(frame)
	return err == nil && !isReticulumAnnounce(frame)
}

// isReticulumAnnounce checks the destination hash against the key and name hash that follow it.
func isReticulumAnnounce(f []byte) bool {
	if len(f) < 167 {
		return false
	}
	identity := sha256.Sum256(f[19:83])
	destination := sha256.Sum256(slices.Concat(f[83:93], identity[:16]))
	return bytes.Equal(destination[:16], f[2:18])
}

// AddChecksum appends the check that a shared bus needs.
func AddChecksum(wire []byte) []byte { return slices.Concat(wire, armor.Checksum(wire)) }

// StripChecksum is the inverse of AddChecksum, and reports whether the check holds.
func StripChecksum(frame []byte) ([]byte, bool) {
	end := max(0, len(frame)-len(armor.Checksum(nil)))
	return frame[:end], bytes.Equal(frame[end:], armor.Checksum(frame[:end]))
}

// Neighbour names the node that transmitted a frame, if the frame is that node's own announce. It checks no signature.
func Neighbour(frame []byte) (Address, bool) {
	e, err := envelope.Parse(frame)
	if err != nil || !unrelayedAnnounce(e) {
		return Address{}, false
	}
	return e.Sender(), true
}

// Describe gives a frame's ID and a word for its kind, such as "receipt". The kind is empty if
// the frame is not an envelope.
func Describe(frame []byte) (id ID, kind string) {
	e, err := envelope.Parse(frame)
	if err != nil {
		return id, ""
	}
	_, receipt := receiptFor(e)
	switch {
	case e.Type == envelope.Inv:
		kind = "inv"
	case e.Type == envelope.Want:
		kind = "want"
	case e.Type == envelope.Announce && e.Hops == 0:
		kind = "hello"
	case e.Type == envelope.Announce:
		kind = "announce"
	case e.Has(envelope.Fragment):
		kind = "fragment"
	case e.Has(envelope.Encrypted):
		kind = "sealed"
	case receipt:
		kind = "receipt"
	case file.IsPart(e):
		kind = "chunk"
	default:
		kind = "data"
	}
	return e.ID(), kind
}
