// Package input stands between the terminal and Bubble Tea's key decoder.
//
// The decoder takes the end of a read for the end of a key, so a sequence or
// a letter that a slow link splits would become Esc and junk. This reader
// hands over one whole key at a time. It also drops the terminal's replies to
// queries, and tells pastes from typing even where the terminal does not.
package input

import (
	"bytes"
	"io"
	"time"
	"unicode/utf8"
)

const (
	escapeWait   = 100 * time.Millisecond // before a lone Esc counts as that key
	sequenceWait = time.Second            // for the rest of a sequence, letter or marked paste
	enterWait    = 3 * time.Millisecond   // for text after Enter: nobody types that fast, and 9600 baud is faster
	burstWait    = 50 * time.Millisecond  // for more of an unmarked paste

	pasteRun    = 40 // more text in one read than fingers make
	maxSequence = 64
	// MaxPaste bounds a paste. One that reaches it has lost its end.
	MaxPaste = 4 << 20

	esc = 0x1b
)

var pasteStart, pasteEnd = []byte("\x1b[200~"), []byte("\x1b[201~")

// Reader is an [io.Reader] for one goroutine.
type Reader struct {
	chunks  <-chan []byte
	paste   func(string)
	ended   func()
	pending []byte
	closed  bool
}

// NewReader reads chunks. Read calls paste with each pasted text, in its place
// among the keys, and ended once the chunks are closed, which Bubble Tea ignores.
func NewReader(chunks <-chan []byte, paste func(string), ended func()) *Reader {
	return &Reader{chunks: chunks, paste: paste, ended: ended}
}

// Read returns the bytes of one key.
func (r *Reader) Read(p []byte) (int, error) {
	for {
		if len(r.pending) == 0 {
			chunk, ok := <-r.chunks
			if !ok {
				r.ended()
				return 0, io.EOF
			}
			r.pending = chunk
			continue
		}
		var key []byte
		if r.pending[0] == esc {
			key = r.escape()
		} else {
			key = r.plain()
		}
		if len(key) > 0 {
			return copy(p, key), nil
		}
	}
}

// more waits for further bytes, and reports whether any came.
func (r *Reader) more(wait time.Duration) bool {
	if r.closed {
		return false
	}
	select {
	case chunk, ok := <-r.chunks:
		r.pending, r.closed = append(r.pending, chunk...), !ok
		return ok
	case <-time.After(wait):
		return false
	}
}

// has waits until n bytes are pending, and reports whether they came.
func (r *Reader) has(n int, wait time.Duration) bool {
	for len(r.pending) < n {
		if !r.more(wait) {
			return false
		}
	}
	return true
}

func (r *Reader) take(n int) []byte {
	taken := r.pending[:n]
	r.pending = r.pending[n:]
	return taken
}

// textRun returns the pending bytes up to the first that no paste would hold.
func (r *Reader) textRun() []byte {
	for i, b := range r.pending {
		if b == 0x7f || b < ' ' && b != '\r' && b != '\n' && b != '\t' {
			return r.pending[:i]
		}
	}
	return r.pending
}

// plain reads a letter, a control key or an unmarked paste.
func (r *Reader) plain() []byte {
	if r.pending[0] == '\r' {
		r.has(2, enterWait)
	}
	line := bytes.TrimRight(r.textRun(), "\r\n")
	if bytes.ContainsAny(line, "\r\n") || len(line) >= pasteRun {
		r.unmarkedPaste()
		return nil
	}
	for !utf8.FullRune(r.pending) {
		if !r.more(sequenceWait) {
			break
		}
	}
	_, n := utf8.DecodeRune(r.pending)
	key := r.take(n)
	if key[0] == '\r' && bytes.HasPrefix(r.pending, []byte("\n")) {
		r.take(1) // some serial terminals send both for Enter
	}
	return key
}

func (r *Reader) unmarkedPaste() {
	var pasted []byte
	for {
		pasted = appendBounded(pasted, r.take(len(r.textRun())))
		if len(r.pending) > 0 || !r.more(burstWait) {
			break
		}
	}
	// One line and Enter is how a script types, and cannot be several lines.
	if line, ok := bytes.CutSuffix(pasted, []byte("\r")); ok && !bytes.ContainsAny(line, "\r\n") {
		pasted, r.pending = line, append([]byte("\r"), r.pending...)
	}
	r.paste(string(pasted))
}

func appendBounded(pasted, more []byte) []byte {
	return append(pasted, more[:min(len(more), MaxPaste-len(pasted))]...)
}

// escape reads what starts with Esc. It returns nothing for what is no key.
func (r *Reader) escape() []byte {
	if !r.has(2, escapeWait) {
		return r.take(1)
	}
	switch b := r.pending[1]; {
	case b == '[':
		return r.controlSequence()
	case b == 'O':
		if !r.has(3, sequenceWait) {
			return r.take(1)
		}
		key := r.take(3)
		if i := bytes.IndexByte([]byte("HF"), key[2]); i >= 0 {
			return []byte{esc, '[', key[2]} // Home and End in the form the decoder knows
		}
		return key
	case b == ']' || b == 'P' || b == '_':
		r.skipReply()
		return nil
	case b == esc || b >= utf8.RuneSelf:
		return r.take(1)
	}
	return r.take(2) // with Alt
}

// controlSequence reads up to a final byte (ECMA-48, 5.4).
func (r *Reader) controlSequence() []byte {
	n := 2
	for ; ; n++ {
		if n == maxSequence || !r.has(n+1, sequenceWait) || r.pending[n] < ' ' {
			r.take(n)
			return nil
		}
		linuxConsole := n == 2 && r.pending[n] == '[' // its F1 is Esc [ [ A
		if r.pending[n] >= '@' && !linuxConsole {
			break
		}
	}
	sequence := r.take(n + 1)
	switch final := sequence[n]; {
	case bytes.Equal(sequence, pasteStart):
		r.markedPaste()
		return nil
	case final == 'R' || final == 'c' || final == 'n' || final == 't' || final == 'y':
		return nil // reports of the cursor, the device, the window and modes
	case final == 'M' && n == 2:
		if !r.has(3, sequenceWait) {
			return nil
		}
		return append([]byte("\x1b[M"), r.take(3)...) // the oldest form of mouse event
	}
	return sequence
}

func (r *Reader) markedPaste() {
	var pasted []byte
	for {
		if i := bytes.Index(r.pending, pasteEnd); i >= 0 {
			pasted = appendBounded(pasted, r.take(i))
			r.take(len(pasteEnd))
			break
		}
		pasted = appendBounded(pasted, r.take(max(0, len(r.pending)-len(pasteEnd))))
		if !r.more(5 * sequenceWait) {
			pasted = appendBounded(pasted, r.take(len(r.pending)))
			break
		}
	}
	r.paste(string(pasted))
}

// skipReply drops a control string, such as the answer to a colour query.
func (r *Reader) skipReply() {
	r.take(2)
	for r.has(1, sequenceWait) {
		switch r.take(1)[0] {
		case '\a':
			return
		case esc:
			if r.has(1, sequenceWait) && r.pending[0] == '\\' {
				r.take(1)
			}
			return
		}
	}
}
