package spore

import (
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
	"roost/proto/spore/internal/seal"
)

// FileSizes is Sizes for a file of so many bytes that one neighbour fetches whole.
func (n *Node) FileSizes(d Draft, name string, length int, i Interface) []int {
	root := file.Manifest{Name: file.SafeName(name), ChunkSize: n.chunkSize(), Length: uint64(min(length, MaxFile))}
	if n.seals(d) {
		if i.Callsign != "" {
			return nil
		}
		root.Header = make([]byte, seal.Overhead+len(file.EncodeHeader(seal.Key{}, root.Name)))
		root.Name = sealedName
	}
	payloads := file.Sizes(root)
	sizes := n.onLink(i, envelope.SignedOverhead+payloads[0])
	for _, payload := range payloads[1:] {
		sizes = append(sizes, n.onLink(i, envelope.Overhead+payload)...)
	}
	return sizes
}

// seals reports whether a file for this draft is encrypted.
func (n *Node) seals(d Draft) bool { return n.keyedTopic(d) != nil || d.direct() && !d.Clear }

// chunkSize is large only on a node whose links all take large envelopes whole.
func (n *Node) chunkSize() uint32 {
	size := uint32(radioFileChunk)
	for _, l := range n.links {
		switch {
		case l.Quiet:
		case l.shared() || l.Form == Wrapped:
			return radioFileChunk
		default:
			size = wiredFileChunk
		}
	}
	return size
}

// Parts is how many chunks a file has, or zero while its manifest is not known.
func (n *Node) Parts(magnet ID) int {
	if f := n.files.Get(magnet); f != nil && f.Root != nil {
		return f.describe().Parts
	}
	return 0
}
