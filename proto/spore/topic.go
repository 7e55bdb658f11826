package spore

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
	"roost/proto/spore/internal/topickey"
)

// A Topic is one that the user has followed or keyed or, without a name, one heard of.
type Topic struct {
	Name      string
	Address   Address
	Following bool
	KeyID     string // empty for an open topic
	Epoch     int    // how often the key has changed since it was set
	Members   []Address
	Peers     int // that announce it
	Posts     int // held, counted up to 512
	Unread    int // of those, the ones under no key that this node has
}

type topic struct {
	Name      string
	Following bool
	Keys      []topicKey // the current one last
	Epoch     int
	Members   []Address // who has shown that they hold the key
}

func (t *topic) address() Address { return topicAddress(t.Name) }

func topicAddress(name string) Address {
	if name == "" {
		return Address{}
	}
	return envelope.AddressOf([]byte(name))
}

// TopicName reads a topic as people write it. One leading # or / is decoration, so a name that
// really starts with one is written with two. Letter case matters, as it does to other nodes.
func TopicName(text string) (string, error) {
	name := strings.TrimSpace(text)
	if name != "" && (name[0] == '#' || name[0] == '/') {
		name = strings.TrimSpace(name[1:])
	}
	if author, ok := strings.CutPrefix(name, "feed::"); ok {
		name = "feed::" + strings.ToLower(author)
	}
	return name, checkTopicName(name)
}

func checkTopicName(name string) error {
	if name == "" || len(name) > maxTopicName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a topic's name is 1 to %d bytes of text on one line", maxTopicName)
	}
	return nil
}

func (n *Node) saveTopic(t *topic) {
	if !t.Following && t.Keys == nil {
		n.topics.Delete(t.address())
		n.cfg.Store.DeleteRecord(kindTopic, t.address().String())
		return
	}
	if !n.topics.Has(t.address()) {
		n.topics.Put(t.address(), t)
	}
	n.put(kindTopic, t.address().String(), t)
}

func (n *Node) topicNamed(name string) (*topic, error) {
	if err := checkTopicName(name); err != nil {
		return nil, err
	}
	if t := n.topics.Get(topicAddress(name)); t != nil {
		return t, nil
	}
	if n.topics.Full() {
		return nil, fmt.Errorf("there are already %d topics; unfollow one first", maxTopics)
	}
	return &topic{Name: name}, nil
}

// Follow starts delivering a topic's posts, beginning with those already held. The public room is
// always followed.
func (n *Node) Follow(now time.Time, name string) error {
	n.at(now)
	t, err := n.topicNamed(name)
	if err != nil || t.Following {
		return err
	}
	t.Following = true
	n.saveTopic(t)
	n.readBacklog(t)
	return nil
}

// Unfollow stops delivering a topic. Its key stays, so that a later post is not sent in clear.
func (n *Node) Unfollow(name string) error {
	t := n.topics.Get(topicAddress(name))
	if t == nil || !t.Following {
		return errors.New("that topic is not followed")
	}
	t.Following = false
	n.saveTopic(t)
	return nil
}

// ForgetTopic drops the held copies of a topic's posts, or with no name the public room's, other
// than those that the user has yet to send.
func (n *Node) ForgetTopic(name string) { n.forget(topicAddress(name)) }

// ForgetMail does the same for the user's mail to a peer, and stops retrying it.
func (n *Node) ForgetMail(peer Address) { n.forget(peer) }

func (n *Node) forget(dest Address) {
	for _, o := range n.outbox.All() {
		if o.Dest == dest && o.State != Queued {
			n.finish(o)
		}
	}
	for _, entry := range n.custody.Held(func(e *custody.Entry) bool { return e.Dest == dest && e.Is(custody.Own|custody.Delivered) }) {
		if n.awaited[entry.ID] == nil {
			n.custody.Release(entry)
		}
	}
	for magnet, f := range n.files.All() {
		if f.Conversation == dest && n.awaited[magnet] == nil {
			for _, part := range n.partsOf(magnet) {
				n.custody.Release(part)
			}
			n.dropFile(f)
		}
	}
}

// Topics lists the user's topics, by name, and then those heard of.
func (n *Node) Topics() []Topic {
	announced := map[Address]int{}
	n.allPeers(func(p *peer) {
		for _, address := range p.topics {
			announced[address]++
		}
	})
	var topics []Topic
	for address, t := range n.topics.All() {
		described := n.describe(t)
		described.Peers = announced[address]
		topics = append(topics, described)
	}
	slices.SortFunc(topics, func(a, b Topic) int { return strings.Compare(a.Name, b.Name) })
	for address := range n.rumours.Backward() {
		if !n.topics.Has(address) {
			heard := Topic{Address: address, Peers: announced[address], Posts: len(n.custody.For(address, backlog))}
			if address == sosTopic {
				heard.Name = "sos"
			}
			topics = append(topics, heard)
		}
	}
	return topics
}

// Topic describes one of the user's topics, without counting its peers.
func (n *Node) Topic(name string) (Topic, bool) {
	if t := n.topics.Get(topicAddress(name)); t != nil {
		return n.describe(t), true
	}
	return Topic{Name: name, Address: topicAddress(name)}, false
}

func (n *Node) describe(t *topic) Topic {
	d := Topic{Name: t.Name, Address: t.address(), Following: t.Following, Epoch: t.Epoch, Members: slices.Clone(t.Members)}
	if t.Keys != nil {
		d.KeyID = topickey.ID(t.key())
	}
	for _, entry := range n.custody.For(d.Address, backlog) {
		d.Posts++
		if t.Following && !entry.Is(custody.Own|custody.Delivered) {
			d.Unread++
		}
	}
	return d
}

// takePost reports false for a post that it could not read. That stays held, and is tried again
// when the topic's key changes.
func (n *Node) takePost(t *topic, a *arrival) bool {
	members, epoch := len(t.Members), t.Epoch
	if !n.readPost(t, a) {
		n.counters.Unreadable++
		return false
	}
	if len(t.Members) != members || t.Epoch != epoch {
		n.readBacklog(t)
	}
	return true
}

func (n *Node) readPost(t *topic, a *arrival) bool {
	if author, ok := strings.CutPrefix(t.Name, "feed::"); ok && author != a.sender.String() {
		return true
	}
	m := Message{Topic: t.Name}
	if t.Keys != nil && topickey.IsHealing(a.Payload) {
		return n.takeHealing(t, a)
	}
	if _, ok := file.ParseManifest(a.Payload); ok {
		return n.showFile(a, m, t)
	}
	if t.Keys == nil {
		return utf8.Valid(a.Payload) && n.show(a, m, a.Payload)
	}
	// Clear text on a keyed topic is not shown: anyone who knows the name can write that.
	plaintext, ok := n.openPost(t, a, bytes.TrimPrefix(a.Payload, []byte{tagFeed}))
	if !ok && len(a.Payload) > 0 && a.Payload[0] == tagFeed {
		plaintext, ok = n.openPost(t, a, a.Payload) // an untagged nonce may start with that byte
	}
	m.Encrypted = true
	if ok {
		n.show(a, m, plaintext)
	}
	return ok
}

// readBacklog delivers the held posts that can now be read. Each may bring the key to the next.
func (n *Node) readBacklog(t *topic) {
	for again := t.Following; again; {
		members, epoch := len(t.Members), t.Epoch
		for _, entry := range n.custody.For(t.address(), backlog) {
			if entry.Is(custody.Own | custody.Delivered) {
				continue
			}
			e, ok := n.custody.Read(entry)
			a := &arrival{Envelope: e, id: entry.ID}
			if ok && e.Type == envelope.Data && n.authenticate(a) && n.readPost(t, a) {
				n.custody.Mark(entry, entry.Marks|custody.Delivered)
			}
		}
		again = len(t.Members) != members || t.Epoch != epoch
	}
}
