// Package file is SPORE's content-addressed files (§6): manifests, chunks and the tree that
// joins them.
package file

import (
	"encoding/binary"
	"path"
	"slices"
	"strings"
	"unicode"

	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/seal"
)

const (
	tagLeaf   = 0x01
	tagChunk  = 0x07
	tagTree   = 0x08
	tagSealed = 0x09

	maxDepth     = 4
	fixedSize    = 34 // file_id, chunk_size, count, total_len and name_len
	maxNameBytes = 120
)

// A Manifest names chunks or, above depth 0, manifests one level down.
type Manifest struct {
	Depth     int
	Header    []byte // of a sealed root: the file's key and real name, encrypted
	FileID    [16]byte
	ChunkSize uint32
	Length    uint64
	Name      string
	IDs       []envelope.ID
}

// Encode returns the payload.
func (m Manifest) Encode() []byte {
	b := []byte{tagLeaf}
	if len(m.Header) > 0 {
		b = binary.BigEndian.AppendUint16([]byte{tagSealed, byte(m.Depth)}, uint16(len(m.Header)))
		b = append(b, m.Header...)
	} else if m.Depth > 0 {
		b = []byte{tagTree, byte(m.Depth)}
	}
	b = binary.BigEndian.AppendUint32(append(b, m.FileID[:]...), m.ChunkSize)
	b = binary.BigEndian.AppendUint32(b, uint32(len(m.IDs)))
	b = binary.BigEndian.AppendUint64(b, m.Length)
	b = binary.BigEndian.AppendUint16(b, uint16(len(m.Name)))
	return slices.Concat(b, []byte(m.Name), envelope.JoinIDs(m.IDs))
}

// ParseManifest reads a payload, whose count must match the IDs present.
func ParseManifest(p []byte) (m Manifest, ok bool) {
	if len(p) <= fixedSize {
		return m, false
	}
	switch p[0] {
	case tagLeaf:
		p, ok = p[1:], true
	case tagTree:
		m.Depth, p, ok = int(p[1]), p[2:], p[1] > 0
	case tagSealed:
		m.Depth = int(p[1])
		m.Header, p, ok = cutCounted(p[2:])
		ok = ok && len(m.Header) > 0
	}
	if !ok || m.Depth > maxDepth || len(p) < fixedSize {
		return Manifest{}, false
	}
	m.FileID, m.ChunkSize, m.Length = [16]byte(p), binary.BigEndian.Uint32(p[16:]), binary.BigEndian.Uint64(p[24:])
	count := uint64(binary.BigEndian.Uint32(p[20:]))
	name, ids, ok := cutCounted(p[32:])
	if !ok || count == 0 || m.ChunkSize == 0 || uint64(len(ids)) != count*uint64(len(envelope.ID{})) {
		return Manifest{}, false
	}
	m.Name, m.IDs = string(name), envelope.SplitIDs(ids, int(count))
	return m, true
}

// cutCounted splits off a field that starts with its 16-bit length.
func cutCounted(p []byte) (field, rest []byte, ok bool) {
	if len(p) < 2 {
		return nil, nil, false
	}
	end := 2 + int(binary.BigEndian.Uint16(p))
	if len(p) < end {
		return nil, nil, false
	}
	return p[2:end], p[end:], true
}

// Chunks is how many chunks the manifest covers. An empty file has one.
func (m Manifest) Chunks() uint64 {
	if m.Length == 0 {
		return 1
	}
	return (m.Length-1)/uint64(m.ChunkSize) + 1
}

// EncodeHeader is the plaintext of a sealed root's header.
func EncodeHeader(key seal.Key, name string) []byte {
	return append(binary.BigEndian.AppendUint16(key[:], uint16(len(name))), name...)
}

// ParseHeader is the inverse of EncodeHeader.
func ParseHeader(p []byte) (key seal.Key, name string, ok bool) {
	if len(p) < len(key) {
		return key, "", false
	}
	field, _, ok := cutCounted(p[len(key):])
	return seal.Key(p), string(field), ok
}

// SafeName makes a remote name fit to create in a folder: no path, no controls, no leading dot
// or dash, and never empty.
func SafeName(name string) string {
	var safe strings.Builder
	for _, r := range path.Base(strings.ReplaceAll(name, `\`, "/")) {
		if unicode.IsGraphic(r) && r != '/' && safe.Len() < maxNameBytes {
			safe.WriteRune(r)
		}
	}
	if name = strings.TrimSpace(strings.TrimLeft(safe.String(), ".- ")); name == "" {
		return "file"
	}
	return name
}
