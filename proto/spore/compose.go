package spore

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/onion"
	"roost/proto/spore/internal/ratchet"
	"roost/proto/spore/internal/topickey"
)

// A Draft is a message of the user's: direct mail if Peer is set, else a post to Topic or, with
// neither, to the public room.
type Draft struct {
	// Tag is the caller's name for the message, above zero. It comes back in each Send and Progress.
	Tag   int64
	Peer  Address
	Topic string
	Text  string
	Answer
	// Clear sends direct mail signed but not encrypted. Nothing else ever does.
	Clear bool
	// Mix sends it through an onion. No receipt comes back.
	Mix bool
	// Stamp is the proof of work to mine, in bits. From 16 it is relayed ahead of other traffic.
	Stamp int
	// Dated is zero for a new message. For one that may have arrived already it is what Progress
	// gave, so that its reader is shown it only once.
	Dated uint32
	// Written is when a new message counts as written, if that is later than now. It lets an
	// answer be dated after what its author has read.
	Written time.Time
}

func (d Draft) direct() bool { return d.Peer != Address{} }

func (d Draft) dest() Address {
	if d.direct() {
		return d.Peer
	}
	return topicAddress(d.Topic)
}

// Check says why Post would refuse a draft, if it would.
func (ob *outbox) Check(d Draft) error {
	text, size := outgoingText(d.Text), len(d.content())
	switch {
	case text == "" && !d.Reaction:
		return errors.New("the message is empty")
	case !utf8.ValidString(text):
		return errors.New("the message is not UTF-8 text; send it as a file")
	case size > MaxText:
		return fmt.Errorf("the message is %d bytes and the limit is %d; send it as a file", size, MaxText)
	case d.Reaction && len(text) > maxReaction:
		return fmt.Errorf("a reaction holds %d bytes at most", maxReaction)
	case d.Stamp < 0 || d.Stamp > MaxStamp:
		return fmt.Errorf("a stamp is 0 to %d bits", MaxStamp)
	case d.Mix && d.Stamp > 0:
		return errors.New("an onion cannot bear a stamp")
	case d.Mix && size > maxMixText:
		return fmt.Errorf("the message is %d bytes and an onion holds %d", size, maxMixText)
	case d.Mix && len(ob.peers.mixes(d.Peer)) < onionMixes:
		heard := len(ob.peers.mixes(d.Peer))
		return fmt.Errorf("an onion needs %d mixes and %d have been heard from", onionMixes, heard)
	case !d.direct() && d.Topic != "":
		return checkTopicName(d.Topic)
	}
	return nil
}

// Post takes a message into the outbox, where it stays until it has been sent, whatever
// interfaces are up. Direct mail waits there for its recipient's prekey.
func (ob *outbox) Post(now time.Time, d Draft) error {
	_, err := ob.post(now, d)
	return err
}

func (ob *outbox) post(now time.Time, d Draft) (*outgoing, error) {
	ob.setTime(now)
	if err := ob.Check(d); err != nil {
		return nil, err
	}
	content := d.content()
	o, err := ob.newOutgoing(d, len(content))
	if err != nil {
		return nil, err
	}
	o.Content, o.Keyed = content, ob.topics.keyed(d) != nil
	ob.dateMessage(o, d, o.Content)
	ob.byTag.Put(o.Tag, o)
	ob.build(o)
	return o, nil
}

// internalTag is below zero, and so is not reported.
func (ob *outbox) internalTag() int64 { return -1 - ob.dice.Int64N(1<<62) }

// postInternal sends a peer a letter of the node's own.
func (ob *outbox) postInternal(dest Address, letter []byte) {
	if _, known := ob.peers.find(dest).prekey(); !known || ob.byTag.Full() {
		return
	}
	o := &outgoing{Tag: ob.internalTag(), Dest: dest, Direct: true, Content: letter, SealOnly: true}
	ob.dateMessage(o, Draft{}, letter)
	ob.byTag.Put(o.Tag, o)
	ob.build(o)
}

// Sizes is the frames that a draft would put on an interface, first copies only. A frame that is
// to be wrapped counts the Reticulum header. It is empty if the interface would not carry it.
func (ob *outbox) Sizes(d Draft, i Interface) []int {
	size := envelope.SignedOverhead + len(d.content())
	encrypted := true
	switch {
	case d.direct() && !d.Clear:
		size += ratchet.Overhead
	case ob.topics.keyed(d) != nil:
		size += 1 + topickey.Overhead
	case !d.direct() && d.Topic != "":
		size, encrypted = size+1, false
	default:
		encrypted = false
	}
	if d.Stamp > 0 && encrypted {
		size += len(datedLayout)
	}
	if d.Mix {
		size = onion.Size(size, ob.peers.layers(d.Peer))
	}
	if i.Callsign != "" && (encrypted || d.Mix) {
		return nil
	}
	return ob.onLink(i, size)
}

// onLink is the frames that carry an envelope of a size.
func (ob *outbox) onLink(i Interface, size int) (sizes []int) {
	const reticulumHeader = radioRawMTU - radioWrappedMTU
	l := ob.links.named(i.Name)
	if l == nil {
		l = newLink(ob.host, i)
	}
	for _, wrapped := range l.forms() {
		for _, frame := range l.frameSizes(size, wrapped) {
			if wrapped {
				frame += reticulumHeader
			}
			sizes = append(sizes, frame)
		}
	}
	return sizes
}
