package engine

import (
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"roost/proto/reticulum"
	"roost/proto/spore"
	"roost/radio"
)

const (
	// sporeTicket marks the tickets in a radio's queue that are SPORE's.
	sporeTicket = 1 << 63
	// ownInQueue is how many of the user's frames a radio's queue gets at a time. With more, a
	// long outbox would crowd out everything else and lose its order.
	ownInQueue = 32
)

var sporeScheduling = [...]struct {
	class radio.Class
	cause string
}{
	spore.ClassOwn:    {radio.Message, causeMessages},
	spore.ClassAnswer: {radio.Answer, causeUpkeep},
	spore.ClassBeacon: {radio.Beacon, causeBeacons},
	spore.ClassRelay:  {radio.Relay, causeRelaying},
	spore.ClassBulk:   {radio.Bulk, causeMessages},
}

// route takes the node's events to the history, and its frames to the ports and the radios' queues.
func (s *sporeSide) route(now time.Time) (busy bool) {
	s.node.SetName(now, s.ownName)
	busy = s.takeEvents()
	s.fetchFree(now)
	for s.takeSends(now) || s.releaseAll(now) {
		busy = true
	}
	return s.takeEvents() || busy
}

func (s *sporeSide) takeSends(now time.Time) (any bool) {
	for _, send := range s.node.Sends() {
		any = true
		switch l := s.byName[send.Interface]; {
		case l == nil:
		case send.Withdraw:
			l.withdraw(send.Ticket)
			s.changed = true
		case l.radio == nil && l.Airtime != nil, l.radio != nil && send.Tag != 0:
			behind := len(l.waiting)
			for behind > 0 && l.waiting[behind-1].Class > send.Class {
				behind--
			}
			l.waiting = slices.Insert(l.waiting, behind, send)
		default:
			s.release(now, l, send)
		}
	}
	return any
}

func (l *sporeLink) withdraw(ticket uint64) {
	l.waiting = slices.DeleteFunc(l.waiting, func(send spore.Send) bool { return send.Ticket == ticket })
	if delete(l.queued, ticket); l.radio != nil {
		l.radio.queue.Withdraw(ticket | sporeTicket)
	}
}

// releaseAll lets go of the waiting frames whose turn has come.
func (s *sporeSide) releaseAll(now time.Time) (any bool) {
	for _, l := range s.links {
		for len(l.waiting) > 0 && len(l.queued) < ownInQueue && !l.freeAt.After(now) {
			send := l.waiting[0]
			any, l.waiting = true, l.waiting[1:]
			if send.Expires.After(now) {
				s.release(now, l, send)
			} else {
				s.node.Dropped(now, send.Ticket)
			}
		}
	}
	return any
}

func (s *sporeSide) release(now time.Time, l *sporeLink, send spore.Send) {
	id, kind := spore.Describe(send.Frame)
	frame := send.Frame
	if send.Wrapped {
		frame = s.net.PlainFrame(l.id, sporeMesh, frame)
	} else if l.checksum {
		frame = spore.AddChecksum(frame)
	}
	if l.radio != nil {
		how := sporeScheduling[send.Class]
		if send.Relayed {
			how.cause = causeRelaying
		}
		if send.Tag != 0 {
			l.queued[send.Ticket] = send.Tag
		}
		s.enqueue(now, l.iface, radio.Packet{
			Data: frame, Class: how.class, Cause: how.cause, Kind: kind, Ticket: send.Ticket | sporeTicket, Owner: sporeTicket, Expires: send.Expires,
		})
		return
	}
	if l.Airtime != nil {
		l.freeAt = now.Add(l.Airtime(len(frame)) + s.backoff(l, len(frame)))
	}
	if strings.HasSuffix(l.spec.Kind, "udp") || l.Medium == spore.Radio {
		l.echoes.add(now, send.Frame)
	}
	if send.Relayed {
		s.relayed++
	}
	s.transmit(l.iface, frame, packet{at: now, spore: true, kind: kind, address: reticulum.Address(id), fate: fateOf(send.Relayed)})
	s.node.Sent(now, send.Ticket)
}

// left hears from a radio's queue.
func (s *sporeSide) left(now time.Time, ticket uint64, sent bool) {
	ticket &^= sporeTicket
	for _, l := range s.links {
		delete(l.queued, ticket)
	}
	if sent {
		s.node.Sent(now, ticket)
	} else {
		s.node.Dropped(now, ticket)
	}
}

// backoff is the one to five airtimes for which a shared bus is left to others after each frame.
func (s *sporeSide) backoff(l *sporeLink, bytes int) time.Duration {
	if l.Medium != spore.Radio {
		return 0
	}
	return time.Duration((1 + 4*s.dice.Float64()) * float64(l.Airtime(bytes)))
}

// yield backs off after someone else's frame on a shared bus. Only the TNC can hear a frame that is
// still under way, and holds ours back for that itself.
func (s *sporeSide) yield(now time.Time, l *sporeLink, bytes int) {
	if l.radio == nil && l.Medium == spore.Radio && !l.freeAt.After(now) {
		l.freeAt = now.Add(s.backoff(l, bytes))
	}
}

// echoes remembers the last frames sent where they can come straight back, as broadcast datagrams do.
// They would pass for a neighbour's word that it has the message.
type echoes map[[sha256.Size]byte]time.Time

const (
	maxEchoes = 4096
	echoTime  = 5 * time.Second
)

func (e *echoes) add(now time.Time, frame []byte) {
	if *e == nil || len(*e) >= maxEchoes {
		*e = echoes{}
	}
	(*e)[sha256.Sum256(frame)] = now
}

func (e *echoes) has(now time.Time, frame []byte) bool {
	return len(*e) > 0 && now.Sub((*e)[sha256.Sum256(frame)]) < echoTime
}
