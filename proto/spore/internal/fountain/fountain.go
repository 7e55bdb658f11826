// Package fountain cuts an envelope into fragments and decodes them from any sufficient subset,
// in any order (§3).
package fountain

import (
	"crypto/sha256"
	"crypto/subtle"
	"slices"

	"roost/proto/spore/internal/envelope"
)

const (
	headerSize = 18
	// Overhead is what a fragment's envelope adds to its chunk.
	Overhead = envelope.Overhead + headerSize
	// MaxCount is the most chunks in a set, data and repair together: the index is one byte.
	MaxCount = 255
)

// A Set names the fragments that decode together. Two gateways may cut one envelope differently.
type Set struct {
	Original    envelope.ID
	Count, Size int
}

// A Piece is the payload of one fragment.
type Piece struct {
	Set
	Index byte
	Chunk []byte
}

// Parse reads a fragment's payload.
func Parse(p []byte) (Piece, bool) {
	if len(p) <= headerSize || p[17] == 0 {
		return Piece{}, false
	}
	return Piece{Set{envelope.ID(p), int(p[17]), len(p) - headerSize}, p[16], p[headerSize:]}, true
}

// A selection has one bit for each data chunk, most significant first.
type selection [sha256.Size]byte

func (s *selection) has(i int) bool { return s[i/8]&(0x80>>(i%8)) != 0 }
func (s *selection) add(i int)      { s[i/8] |= 0x80 >> (i % 8) }

// selects says which data chunks are XORed into the chunk with this index.
func (s Set) selects(index byte) (chosen selection) {
	if int(index) >= s.Count {
		digest := selection(sha256.Sum256(append(s.Original[:], index)))
		for i := range s.Count {
			if digest.has(i) {
				chosen.add(i)
			}
		}
	}
	if chosen == (selection{}) {
		chosen.add(int(index) % s.Count)
	}
	return chosen
}

// Count is how many data chunks an envelope of this length needs.
func Count(length, chunkSize int) int { return (length + chunkSize - 1) / chunkSize }

// Split returns the data fragments of e and then as many of the repairs as the index allows, or
// nothing if e needs more than MaxCount chunks.
func Split(e envelope.Envelope, chunkSize, repairs int) []envelope.Envelope {
	set := Set{e.ID(), Count(e.Size(), chunkSize), chunkSize}
	if set.Count > MaxCount {
		return nil
	}
	padded := make([]byte, set.Count*chunkSize)
	copy(padded, e.Wire())
	fragments := make([]envelope.Envelope, min(set.Count+repairs, MaxCount))
	for index := range fragments {
		chunk, chosen := make([]byte, chunkSize), set.selects(byte(index))
		for i := range set.Count {
			if chosen.has(i) {
				subtle.XORBytes(chunk, chunk, padded[i*chunkSize:])
			}
		}
		fragments[index] = envelope.Envelope{
			Flags: envelope.Fragment | envelope.Flood, Hops: e.Hops, Expiry: e.Expiry, Dest: e.Dest,
			Payload: slices.Concat(set.Original[:], []byte{byte(index), byte(set.Count)}, chunk),
		}
	}
	return fragments
}

// A Decoder does Gaussian elimination over GF(2) on one Set. The zero value is ready.
type Decoder struct {
	rows map[int]*row // by the first chunk that each selects
}

type row struct {
	selection
	chunk []byte
}

func (r *row) subtract(other *row) {
	subtle.XORBytes(r.selection[:], r.selection[:], other.selection[:])
	subtle.XORBytes(r.chunk, r.chunk, other.chunk)
}

// Rank is how many independent pieces have been added. At the set's Count it is complete.
func (d *Decoder) Rank() int { return len(d.rows) }

// Add takes a piece and reports whether it told anything new.
func (d *Decoder) Add(p Piece) bool {
	if d.rows == nil {
		d.rows = map[int]*row{}
	}
	r := &row{p.selects(p.Index), slices.Clone(p.Chunk)}
	for i := range p.Count {
		if !r.has(i) {
			continue
		}
		if d.rows[i] == nil {
			d.rows[i] = r
			return true
		}
		r.subtract(d.rows[i])
	}
	return false
}

// Solve returns the envelope of a complete set. Fragments are unsigned, so it fails unless the
// result has the ID that they named.
func (d *Decoder) Solve(set Set) (envelope.Envelope, bool) {
	wire := make([]byte, set.Count*set.Size)
	for i := set.Count - 1; i >= 0; i-- {
		for j := i + 1; j < set.Count; j++ {
			if d.rows[i].has(j) {
				d.rows[i].subtract(d.rows[j])
			}
		}
		copy(wire[i*set.Size:], d.rows[i].chunk)
	}
	e, _, err := envelope.Next(wire)
	return e, err == nil && e.ID() == set.Original
}
