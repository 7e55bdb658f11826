package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"roost/app/internal/settings"
	"roost/proto/reticulum"
	"roost/proto/spore"
)

// sporeMesh is the PLAIN destination whose packets each hold an envelope.
var sporeMesh = reticulum.Name("spore.mesh")

const (
	// datagramMTU is the reference node's.
	datagramMTU = 1400
	// busMTU leaves room for the checksum in the 256 bytes that every TNC takes.
	busMTU = 252
	// keyUp is the usual wait of a TNC between keying its transmitter and the first byte.
	keyUp = 300 * time.Millisecond
)

// sporeLink is an interface that is up for SPORE.
type sporeLink struct {
	*iface
	spore.Interface
	checksum bool

	waiting []spore.Send     // for a slow line, or for a place in the radio's queue
	freeAt  time.Time        // when the line may take the next
	queued  map[uint64]int64 // the user's frames in the radio's queue: their messages, by ticket
	echoes  echoes
}

func (i *iface) hasAccessCode() bool {
	return i.spec.Reticulum.NetworkName != "" || i.spec.Reticulum.Passphrase != ""
}

// binding says how SPORE travels on an interface, if it does.
func (s *sporeSide) binding(i *iface) (b spore.Interface, carries bool) {
	tuning := s.settings.Spore
	b = spore.Interface{Name: i.name, Callsign: i.spec.Callsign, Gateway: tuning.Gateway}
	switch i.spec.Kind {
	case "rnode":
		b.Medium, b.Airtime, b.Budget, b.Metered = spore.Radio, i.spec.Channel.Airtime, i.spec.Channel.Budget(), true
		switch {
		case b.Callsign != "" || tuning.Radio == "raw":
			b.Form = spore.Raw
		case tuning.Radio == "wrapped" || i.hasAccessCode(): // raw frames would bypass the code
			b.Form = spore.Wrapped
		default:
			b.Form = spore.Auto
		}
		return b, tuning.Radio != "off" && i.radio != nil
	case settings.SporeClient, settings.SporeServer:
	case settings.SporeUDP:
		b.MTU, b.Unconnected = datagramMTU, true
	case settings.SporeCable:
		b.MTU, b.Airtime, b.Unconnected = datagramMTU, lineTime(i.spec.Baud, 0), true
	case settings.SporeBus:
		b.Medium, b.MTU, b.Airtime = spore.Radio, busMTU, lineTime(min(i.spec.Baud, cmp.Or(tuning.TNC.Bitrate, 1200)), keyUp)
	case settings.SporeFolder:
		b.Medium = spore.Folder
	case settings.SporeBagServer:
		return b, false
	default:
		b.Form, b.Quiet, b.Unconnected = spore.Wrapped, tuning.Reticulum != "on", true
		return b, tuning.Reticulum != "off"
	}
	return b, true
}

// lineTime allows ten bits a byte, and a few bytes for framing.
func lineTime(bitrate int, lead time.Duration) func(bytes int) time.Duration {
	return func(bytes int) time.Duration {
		return lead + time.Duration(bytes+8)*10*time.Second/time.Duration(bitrate)
	}
}

func (s *sporeSide) linkOn(i *iface) *sporeLink {
	if at := slices.IndexFunc(s.links, func(l *sporeLink) bool { return l.iface == i }); at >= 0 {
		return s.links[at]
	}
	return nil
}

func (s *sporeSide) up(now time.Time, i *iface) {
	b, carries := s.binding(i)
	if !carries {
		return
	}
	if s.byName[b.Name] != nil { // a connection may be named like a port
		b.Name = fmt.Sprintf("%s #%d", b.Name, i.id)
	}
	l := &sporeLink{
		iface: i, Interface: b, freeAt: now, queued: map[uint64]int64{},
		checksum: i.spec.Kind == settings.SporeBus && s.settings.Spore.TNC.Checksum != "off",
	}
	s.links, s.byName[b.Name] = append(s.links, l), l
	s.node.Up(now, b)
}

func (s *sporeSide) down(now time.Time, i *iface) {
	if l := s.linkOn(i); l != nil {
		s.links = slices.DeleteFunc(s.links, func(other *sporeLink) bool { return other == l })
		delete(s.byName, l.Name)
		s.node.Down(now, l.Name)
		// An interface of that name may be up before the next route, and must not get this one's frames.
		s.takeSends(now)
	}
}

// receive takes a frame unless it is Reticulum's, and notes in seen what became of it.
func (s *sporeSide) receive(now time.Time, i *iface, frame []byte, seen *packet) (taken bool) {
	if i.radio == nil && i.carriesReticulum() {
		return false
	}
	seen.fate = reticulum.Overheard
	if i.radio != nil && !spore.IsRaw(frame) {
		return !i.carriesReticulum()
	}
	l, intact := s.linkOn(i), true
	if l != nil && l.checksum {
		frame, intact = spore.StripChecksum(frame)
	}
	id, kind := spore.Describe(frame)
	seen.spore, seen.address, seen.kind = true, reticulum.Address(id), kind
	switch {
	case l == nil:
	case l.Form == spore.Wrapped && i.hasAccessCode():
		seen.fate, seen.reason = reticulum.Dropped, "access code"
	case l.echoes.has(now, frame):
		seen.fate, seen.reason = reticulum.Dropped, "own echo"
	default:
		if s.yield(now, l, len(frame)); !intact {
			frame = nil // counted as malformed
		}
		s.judge(seen, func() { s.node.Receive(now, l.Name, frame) })
		if from, ok := spore.Neighbour(frame); ok && i.radio != nil && seen.signal != nil && seen.fate != reticulum.Dropped {
			i.radio.heardFrom(signalKey(from), seen.signal)
		}
	}
	return true
}

// signalKey is a SPORE node's place among a radio's signals.
func signalKey(address spore.Address) (key reticulum.Address) {
	copy(key[:], address[:])
	return key
}

// judge runs take, and reads the envelope's fate from the node's counters.
func (s *sporeSide) judge(seen *packet, take func()) {
	before := sporeDrops(s.node.Counters())
	take()
	s.directory.stale = true
	if s.takeEvents() || seen.kind == "hello" || seen.kind == "inv" || seen.kind == "want" {
		seen.fate = reticulum.Ours
	}
	for n, after := range sporeDrops(s.node.Counters()) {
		if after.count > before[n].count {
			seen.fate, seen.reason = reticulum.Dropped, after.reason
		}
	}
}

func (s *sporeSide) handle(now time.Time, event reticulum.Event) {
	plain, ok := event.(reticulum.PlainReceived)
	if !ok || plain.Name != sporeMesh {
		return
	}
	if l := s.linkOn(s.byID[plain.Interface]); l != nil && !l.echoes.has(now, plain.Data) {
		l.Quiet, s.directory.stale = l.Quiet && !spore.IsRaw(plain.Data), true
		s.node.ReceiveWrapped(now, l.Name, plain.Data)
	}
}
