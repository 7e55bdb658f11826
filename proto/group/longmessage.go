package group

import "slices"

// readAhead is how much of a file is read from the store at a time.
const readAhead = 256 << 10

// longMessage is the bytes of a message, with a file's contents left in the store.
type longMessage struct {
	head, tail []byte
	file       int // its size
	read       func(offset, n int) []byte
	ahead      []byte // what follows the bytes last taken
}

func (g *Group) longMessageOf(line Line) *longMessage {
	msg := g.messageOf(line)
	if line.File == nil {
		return &longMessage{head: msg.Bytes()}
	}
	head, tail := msg.AroundFile(line.File.Size)
	read := func(offset, n int) []byte { return g.all.Store.FilePart(line.ID, offset, n) }
	return &longMessage{head: head, tail: tail, file: line.File.Size, read: read}
}

func (m *longMessage) size() int { return len(m.head) + m.file + len(m.tail) }

// next is slice for a caller who goes through the message in order.
func (m *longMessage) next(offset, n int) (b []byte) {
	if len(m.ahead) < n {
		m.ahead = m.slice(offset, max(n, readAhead))
	}
	n = min(n, len(m.ahead))
	b, m.ahead = m.ahead[:n], m.ahead[n:]
	return b
}

// slice returns up to n bytes from an offset.
func (m *longMessage) slice(offset, n int) []byte {
	within := func(start, size int) (from, to int) {
		return min(max(offset-start, 0), size), min(max(offset+n-start, 0), size)
	}
	from, to := within(0, len(m.head))
	b := slices.Clone(m.head[from:to])
	if from, to = within(len(m.head), m.file); from < to {
		b = append(b, m.read(from, to-from)...)
	}
	from, to = within(len(m.head)+m.file, len(m.tail))
	return append(b, m.tail[from:to]...)
}
