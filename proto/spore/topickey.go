package spore

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/invite"
	"roost/proto/spore/internal/seal"
	"roost/proto/spore/internal/topickey"
)

var errOpenTopic = errors.New("that topic has no key")

type topicKey struct {
	Key     seal.Key
	Retired time.Time // zero for the current key
}

func (t *topic) key() seal.Key { return t.Keys[len(t.Keys)-1].Key }

// rekey makes key the current one. The last few stay for a while, for posts still on their way.
func (n *Node) rekey(t *topic, key seal.Key, epochs int) {
	if len(t.Keys) > 0 {
		t.Keys[len(t.Keys)-1].Retired = n.now
	}
	t.Keys = append(slices.Delete(t.Keys, 0, max(0, len(t.Keys)-keysPerTopic+1)), topicKey{Key: key})
	t.Epoch += epochs
	n.saveTopic(t)
}

func (n *Node) sweepTopics() {
	for _, t := range n.topics.All() {
		before := len(t.Keys)
		t.Keys = slices.DeleteFunc(t.Keys, func(k topicKey) bool { return !k.Retired.IsZero() && n.since(k.Retired) >= n.cfg.OfflineWindow })
		if len(t.Keys) != before {
			n.saveTopic(t)
		}
	}
}

// A TopicInvite is a topic's name and key. Its String is a spore-group: link.
type TopicInvite = invite.Group

// ParseTopicInvite reads a spore-group: link or a bare key, which has no name.
func ParseTopicInvite(text string) (TopicInvite, error) { return invite.ParseGroup(text) }

// SetTopicKey follows a topic under a key or, given nil, under a new random one.
func (n *Node) SetTopicKey(now time.Time, name string, key *[32]byte) error {
	n.at(now)
	t, err := n.topicNamed(name)
	if err != nil {
		return err
	}
	if key == nil {
		key = new(seal.RandomKey(n.cfg.Random))
	}
	t.Following = true
	if t.Keys == nil || t.key() != *key {
		t.Epoch, t.Members = 0, nil
		n.rekey(t, *key, 0)
	}
	n.saveTopic(t)
	n.readBacklog(t)
	return nil
}

// RemoveTopicKey deletes a topic's keys, which makes it open.
func (n *Node) RemoveTopicKey(name string) {
	if t := n.topics.Get(topicAddress(name)); t != nil {
		clear(t.Keys)
		t.Keys, t.Epoch, t.Members = nil, 0, nil
		n.saveTopic(t)
		n.readBacklog(t)
	}
}

// TopicInvite returns a keyed topic's current key.
func (n *Node) TopicInvite(name string) (TopicInvite, error) {
	t := n.topics.Get(topicAddress(name))
	if t == nil || t.Keys == nil {
		return TopicInvite{}, errOpenTopic
	}
	return TopicInvite{Key: t.key(), Name: name}, nil
}

// Rotate advances a keyed topic by an epoch, which protects the past once the old key is deleted.
// It removes nobody: whoever has the old key can work out the new.
func (n *Node) Rotate(now time.Time, name string) error {
	n.at(now)
	t := n.topics.Get(topicAddress(name))
	if t == nil || t.Keys == nil {
		return errOpenTopic
	}
	n.rekey(t, topickey.Rotate(t.key()), 1)
	n.publish(t, n.encryptPost(t, nil))
	return nil
}

// Heal mixes a new secret into a topic's key and seals it to each of members, or by default to
// all who have been seen to hold the key. Everyone else is left out from then on.
func (n *Node) Heal(now time.Time, name string, members []Address) error {
	n.at(now)
	t := n.topics.Get(topicAddress(name))
	if t == nil || t.Keys == nil {
		return errOpenTopic
	}
	if len(members) == 0 {
		members = t.Members
	}
	members = slices.DeleteFunc(slices.Clone(members), func(a Address) bool { return a == n.address })
	if len(members) == 0 || len(members) > topickey.MaxMembers {
		return fmt.Errorf("healing needs 1 to %d other members; name them, or wait until they have posted", topickey.MaxMembers)
	}
	var prekeys []seal.Key
	for _, member := range members {
		prekey, ok := n.peer(member).prekey()
		if !ok {
			return fmt.Errorf("no announce has come from %s, so the new key cannot be sealed to it", member)
		}
		prekeys = append(prekeys, prekey)
	}
	// A healing message proves nothing of its author, so an empty post under the old key goes first.
	n.publish(t, n.encryptPost(t, nil))
	contribution := seal.RandomKey(n.cfg.Random)
	n.publish(t, topickey.Healing(n.cfg.Random, contribution, prekeys))
	t.Members = members
	n.rekey(t, topickey.Mix(t.key(), contribution), 1)
	return nil
}

// publish floods a payload that is not one of the user's messages. It is held and offered like
// one, so it still goes out if no interface is up.
func (n *Node) publish(t *topic, payload []byte) {
	e := envelope.Envelope{
		Flags: envelope.Flood, Hops: envelope.MaxHops, Expiry: expiryAfter(n.date(), mailLife), Dest: t.address(), Payload: payload,
	}.Sign(n.key)
	entry := n.custody.Put(n.now, label(e, e.ID(), custody.Own|custody.Kept), e.Wire(), mailLife)
	n.offerNew(entry, nil)
	for _, l := range n.links {
		if l.carries(entry) {
			n.transmit(l, e, entry.ID, order{class: ClassOwn, patience: day})
		}
	}
}

func (n *Node) encryptPost(t *topic, text []byte) []byte {
	return append([]byte{tagFeed}, topickey.Encrypt(n.cfg.Random, t.key(), text)...)
}

// openPost tries the keys held and then the next epochs, since nothing on the wire names the key.
// A post from a later epoch moves the topic on to it.
func (n *Node) openPost(t *topic, a *arrival, ciphertext []byte) ([]byte, bool) {
	for _, k := range slices.Backward(t.Keys) {
		if plaintext, ok := topickey.Decrypt(k.Key, ciphertext); ok {
			if k.Retired.IsZero() {
				n.addMember(t, a)
			}
			return plaintext, true
		}
	}
	key := t.key()
	for ahead := range epochsAhead {
		key = topickey.Rotate(key)
		if plaintext, ok := topickey.Decrypt(key, ciphertext); ok {
			// The epochs between are kept too: posts under them may yet arrive.
			for range ahead + 1 {
				n.rekey(t, topickey.Rotate(t.key()), 1)
			}
			n.emit(Rekeyed{Topic: t.Name, KeyID: topickey.ID(key)})
			n.addMember(t, a)
			return plaintext, true
		}
	}
	return nil, false
}

func (n *Node) addMember(t *topic, a *arrival) {
	if a.verified() && !slices.Contains(t.Members, a.sender) && len(t.Members) < topickey.MaxMembers {
		t.Members = append(t.Members, a.sender)
		n.saveTopic(t)
	}
}

// takeHealing folds in a member's contribution. From anyone else it would only split the group.
// The message does not say who was left out, so the list of members starts again from its author.
func (n *Node) takeHealing(t *topic, a *arrival) bool {
	if !a.verified() || !slices.Contains(t.Members, a.sender) || !n.mayTry(a, len(a.Payload)/80*len(n.prekeys.Ring)) {
		return false
	}
	contribution, ok := topickey.Contribution(n.prekeys.Ring, a.Payload)
	if ok {
		t.Members = []Address{a.sender}
		n.rekey(t, topickey.Mix(t.key(), contribution), 1)
		n.emit(Rekeyed{Topic: t.Name, KeyID: topickey.ID(t.key()), By: a.sender})
	}
	return ok
}
