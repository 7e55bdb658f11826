// Package framing cuts a byte stream into frames, by KISS or by the simplified
// HDLC that Reticulum uses on TCP. Both mark the ends of a frame with one byte
// and escape it inside with another; neither has a checksum.
package framing

import "bytes"

// code is the four special bytes of a framing.
type code struct{ end, escape, escapedEnd, escapedEscape byte }

var (
	kiss = code{0xc0, 0xdb, 0xdc, 0xdd}
	hdlc = code{0x7e, 0x7d, 0x5e, 0x5d}
)

// AppendHDLC appends a packet to dst as one HDLC frame.
func AppendHDLC(dst, packet []byte) []byte {
	return append(hdlc.appendEscaped(append(dst, hdlc.end), packet), hdlc.end)
}

// AppendKISS appends one KISS frame to dst.
func AppendKISS(dst []byte, command byte, payload ...byte) []byte {
	dst = kiss.appendEscaped(append(dst, kiss.end), []byte{command})
	return append(kiss.appendEscaped(dst, payload), kiss.end)
}

func (c code) appendEscaped(dst, data []byte) []byte {
	plain := 0
	for i, b := range data {
		switch b {
		case c.end:
			dst, plain = append(append(dst, data[plain:i]...), c.escape, c.escapedEnd), i+1
		case c.escape:
			dst, plain = append(append(dst, data[plain:i]...), c.escape, c.escapedEscape), i+1
		}
	}
	return append(dst, data[plain:]...)
}

// Decoder finds the frames in a stream that arrives in pieces of any size. It
// skips empty and oversized frames and whatever precedes the first.
type Decoder struct {
	code
	limit   int
	paired  bool
	inside  bool
	escaped bool
	frame   []byte
}

// NewHDLC decodes frames of up to limit bytes.
func NewHDLC(limit int) *Decoder { return &Decoder{code: hdlc, limit: limit} }

// NewKISS decodes frames of a command byte and up to limit more. One end mark
// may serve two frames, as some TNCs have it.
func NewKISS(limit int) *Decoder { return &Decoder{code: kiss, limit: limit + 1} }

// NewPairedKISS is NewKISS for a sender that gives each frame both its marks,
// so that text between frames, such as a boot message, is not taken for one.
func NewPairedKISS(limit int) *Decoder {
	d := NewKISS(limit)
	d.paired = true
	return d
}

// Reset forgets a frame that was begun.
func (d *Decoder) Reset() { d.inside, d.escaped, d.frame = false, false, d.frame[:0] }

// Feed calls found with each frame that data completes. The frame is found's to keep.
func (d *Decoder) Feed(data []byte, found func(frame []byte)) {
	for len(data) > 0 {
		piece, rest, ended := bytes.Cut(data, []byte{d.end})
		data = rest
		if d.inside {
			d.unescape(piece)
			if len(d.frame) > d.limit {
				d.Reset()
			}
		}
		if !ended {
			return
		}
		complete := len(d.frame) > 0
		if complete {
			found(bytes.Clone(d.frame))
		}
		d.Reset()
		d.inside = !complete || !d.paired
	}
}

// unescape keeps the byte after an escape as it is when it is not one of the two defined.
func (d *Decoder) unescape(piece []byte) {
	for len(piece) > 0 && len(d.frame) <= d.limit {
		if d.escaped {
			b := piece[0]
			switch b {
			case d.escapedEnd:
				b = d.end
			case d.escapedEscape:
				b = d.escape
			}
			d.frame, piece = append(d.frame, b), piece[1:]
		}
		var plain []byte
		plain, piece, d.escaped = bytes.Cut(piece, []byte{d.escape})
		d.frame = append(d.frame, plain...)
	}
}
