// Package lora holds the timing of LoRa as the RNode firmware (1.86) uses it:
// time on air, the split into frames, and the slots of carrier sense. The
// queue, the driver and the virtual air all take their numbers from here.
package lora

import "time"

const (
	// FramePayload is what one frame carries after the firmware's header byte.
	FramePayload = 254
	// MaxPacket is the largest packet the firmware sends: two frames.
	MaxPacket = 2 * FramePayload
	// IdleSlots must pass on a free channel before the random wait starts.
	IdleSlots = 2
)

// Modulation is the part of a radio's settings that decides its timing. The
// formulas hold for spreading factors 7 to 12 and bandwidths up to 500 kHz.
type Modulation struct{ Bandwidth, SF, CR int }

// Symbol is the length of one symbol.
func (m Modulation) Symbol() time.Duration {
	return time.Second << m.SF / time.Duration(m.Bandwidth)
}

// Preamble is the number of preamble symbols: 24 ms of them, and at least 18.
func (m Modulation) Preamble() int {
	return max(18, ceilDiv(int(24*time.Millisecond), int(m.Symbol())))
}

// BitRate is the nominal rate in bits a second.
func (m Modulation) BitRate() int {
	return m.SF * 4 * m.Bandwidth / (m.CR << m.SF)
}

// Frame is the time on air of one frame that carries payload bytes after its
// header byte, by Semtech's formula with an explicit header and a CRC.
func (m Modulation) Frame(payload int) time.Duration {
	symbol := m.Symbol()
	bitsPerSymbol := m.SF
	// The firmware truncates to whole milliseconds, which leaves the low data
	// rate optimisation off at 16.384 ms (SF11 at 125 kHz).
	if symbol.Milliseconds() > 16 {
		bitsPerSymbol -= 2
	}
	bits := max(8*(payload+1)-4*m.SF+44, 0)
	symbols := m.Preamble() + 8 + m.CR*ceilDiv(bits, 4*bitsPerSymbol)
	return time.Duration(symbols)*symbol + symbol*17/4
}

// Packet is the time on air of all the frames of a packet.
func (m Modulation) Packet(bytes int) time.Duration {
	full := Frames(bytes) - 1
	return time.Duration(full)*m.Frame(FramePayload) + m.Frame(bytes-full*FramePayload)
}

// Frames is the number of frames in a packet. The firmware ends a split packet
// with a frame that is not full, so 508 bytes take a third, empty one.
func Frames(bytes int) int {
	if bytes <= FramePayload {
		return 1
	}
	return bytes/FramePayload + 1
}

// Slot is the unit in which carrier sense waits.
func (m Modulation) Slot() time.Duration {
	return min(max((12*m.Symbol()).Truncate(time.Millisecond), 24*time.Millisecond), 100*time.Millisecond)
}

// Window is the range, ends included, of the random number of slots that a
// radio waits when it has used this share of the last 15 seconds itself.
func Window(ownShare float64) (lowest, highest int) {
	switch {
	case ownShare < 0.08:
		return 0, 14
	case ownShare < 0.39:
		return 15, 28
	case ownShare < 0.78:
		return 30, 43
	default:
		return 45, 58
	}
}

// LongestWait is the most that carrier sense delays a packet on a free channel.
func (m Modulation) LongestWait() time.Duration {
	_, highest := Window(1)
	return time.Duration(IdleSlots+highest) * m.Slot()
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
