package sim

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"roost/proto/pigeonhole"
	"roost/proto/reticulum"
	"roost/radio/port"
)

// A stranger is a bare Reticulum stack beside one node, which says whatever a
// test likes. On a radio its packets take no time and never collide, so it can
// send more than any real neighbour.
type stranger struct {
	world
	*reticulum.Stack
	random  *rand.ChaCha8
	target  *node
	onRadio bool
	wakeAt  time.Time

	onEvent func(reticulum.Event)
	onFrame func([]byte)
}

// stranger connects one to a node's listener at hub:4242, or else to its radio.
func (w world) stranger(target *node, onRadio bool) *stranger {
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], w.dice.Uint64())
	s := &stranger{world: w, random: rand.NewChaCha8(seed), target: target, onRadio: onRadio, onEvent: func(reticulum.Event) {}, onFrame: func([]byte) {}}
	s.Stack = s.newStack()
	w.run(time.Second)
	if onRadio {
		target.tap = func(frame []byte) bool { s.Send(frame); return true }
	} else {
		target.ports[s] = true
		s.tell(port.Event{Kind: port.Up, Address: s.Name()})
	}
	w.run(time.Second)
	return s
}

// newStack has a new identity each time.
func (s *stranger) newStack() *reticulum.Stack {
	stack := reticulum.New(reticulum.Config{Identity: reticulum.NewIdentity(s.random), Rand: s.random, Unix: func() int64 { return s.now.Unix() }})
	stack.AddInterface(s.now, 1, reticulum.Interface{})
	return stack
}

// Name, Close and Send make it the port of a connection that the node has accepted.
func (s *stranger) Name() string { return "stranger" }
func (s *stranger) Close()       {}

func (s *stranger) Send(frame []byte) {
	frame = bytes.Clone(frame)
	s.after(wireDelay, func() {
		s.onFrame(frame)
		s.Receive(s.now, 1, frame)
		s.flush()
	})
}

func (s *stranger) tell(event port.Event) {
	if event.Port, event.Parent = s, s.listeners["hub:4242"]; s.onRadio {
		event.Port, event.Parent = s.target.antenna().port, nil
	}
	s.target.hear(event)
}

// inject gives the node a frame at once.
func (s *stranger) inject(frame []byte) { s.tell(port.Event{Kind: port.Frame, Data: frame}) }

// flush must follow each use of the stack.
func (s *stranger) flush() {
	for events := s.Events(); len(events) > 0; events = s.Events() {
		for _, event := range events {
			s.onEvent(event)
		}
	}
	for _, out := range s.Sends() {
		s.inject(out.Frame)
	}
	if at := s.Wake(); !at.IsZero() && (at.Before(s.wakeAt) || !s.wakeAt.After(s.now)) {
		s.wakeAt = at
		s.after(max(at.Sub(s.now), time.Millisecond), func() { s.Tick(s.now); s.flush() })
	}
}

func (s *stranger) noise(n int) []byte {
	b := make([]byte, n)
	_, _ = s.random.Read(b) // it has no end
	return b
}

// replica finds the node's replica.
func (s *stranger) replica() reticulum.Address {
	address, err := reticulum.ParseAddress(s.served(s.target))
	s.check(err)
	if _, found := s.Path(address); !found {
		s.RequestPath(s.now, address)
		s.flush()
		s.await(time.Minute, "a path", func() bool { _, found := s.Path(address); return found })
	}
	return address
}

// write stores boxes at the node's replica, whatever they hold.
func (s *stranger) write(boxes ...pigeonhole.Box) {
	link, err := s.OpenLink(s.now, s.replica(), reticulum.Options{})
	s.check(err)
	s.flush()
	s.run(time.Second)
	for _, box := range boxes {
		_, err := s.Request(s.now, link, "write", slices.Concat([]byte{1}, box.ID[:], box.Signature[:], box.Ciphertext), reticulum.Options{})
		s.check(err)
		s.flush()
		s.run(time.Second)
	}
}

// The type of the Channel messages that carry queries and answers.
const queryType = 0x5048

// serve poses as a replica. For each read or peek in Channel mode, frames returns the Channel messages to send back.
func (s *stranger) serve(frames func(number []byte, id pigeonhole.BoxID) [][]byte) {
	s.onEvent = func(event reticulum.Event) {
		e, ok := event.(reticulum.ChannelReceived)
		if !ok {
			return
		}
		if read := bytes.TrimPrefix(e.Data[4:], []byte{2}); len(read) == 33 && read[0] == 0 {
			for _, frame := range frames(e.Data[:2], pigeonhole.BoxID(read[1:])) {
				s.check(s.SendChannel(s.now, e.Link, queryType, frame, reticulum.Options{}))
			}
		}
	}
	s.Announce(s.now, s.Serve(pigeonhole.ReplicaName, []byte{byte(pigeonhole.ChannelMode | pigeonhole.ChannelPeers | pigeonhole.NoRequests)}), 0)
	s.flush()
}
