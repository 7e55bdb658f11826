package spore

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"roost/proto/spore/internal/invite"
	"roost/proto/spore/internal/seal"
	"roost/proto/spore/internal/topickey"
)

// rosterTag starts the post, under a healed key, that lists who was given it.
const rosterTag = "\x00M"

var errOpenTopic = errors.New("that topic has no key")

type topicKey struct {
	Key     seal.Key
	Retired time.Time // zero for the current key
	Holders []Address // the members when it was retired
}

func (t *topic) key() seal.Key { return t.Keys[len(t.Keys)-1].Key }

// epochs is the current key and then those that it follows from by rotation alone.
// Whoever has one of them can work out the current one.
func (t *topic) epochs() []seal.Key {
	keys := []seal.Key{t.key()}
	for _, k := range slices.Backward(t.Keys[:len(t.Keys)-1]) {
		if topickey.Rotate(k.Key) != keys[len(keys)-1] {
			break
		}
		keys = append(keys, k.Key)
	}
	return keys
}

// rekey makes key the current one. The last few stay for a while, for posts still on their way.
func (ts *topicList) rekey(t *topic, key seal.Key) {
	if len(t.Keys) > 0 {
		last := &t.Keys[len(t.Keys)-1]
		last.Retired, last.Holders = ts.now, slices.Clone(t.Members)
	}
	t.Keys = append(slices.Delete(t.Keys, 0, max(0, len(t.Keys)-keysPerTopic+1)), topicKey{Key: key})
	t.Epoch, t.Changed = t.Epoch+1, ts.date()
	ts.save(t)
}

// replaceKey is rekey with a key that does not follow from the last, and that members are known to have.
func (ts *topicList) replaceKey(t *topic, key seal.Key, members []Address) {
	ts.rekey(t, key)
	t.Members = members
	ts.save(t)
	ts.onNewReaders(t)
}

func (ts *topicList) sweep() {
	for _, t := range ts.byAddress.All() {
		before := len(t.Keys)
		t.Keys = slices.DeleteFunc(t.Keys, func(k topicKey) bool {
			return !k.Retired.IsZero() && ts.since(k.Retired) >= ts.cfg.OfflineWindow
		})
		if len(t.Keys) != before {
			ts.save(t)
		}
	}
}

// A TopicInvite is a topic's name and key. Its String is a spore-group: link.
type TopicInvite = invite.Group

// ParseTopicInvite reads a spore-group: link or a bare key, which has no name.
func ParseTopicInvite(text string) (TopicInvite, error) { return invite.ParseGroup(text) }

// SetTopicKey follows a topic under a key or, given nil, under a new random one.
func (ts *topicList) SetTopicKey(now time.Time, name string, key *[32]byte) error {
	ts.setTime(now)
	t, err := ts.named(name)
	if err != nil {
		return err
	}
	if key == nil {
		key = new(seal.RandomKey(ts.cfg.Random))
	}
	t.Following = true
	if t.Keys == nil || t.key() != *key {
		ts.replaceKey(t, *key, nil)
		t.Epoch = 0
	}
	ts.save(t)
	ts.onNewKey(t)
	return nil
}

// RemoveTopicKey deletes a topic's keys, which makes it open.
func (ts *topicList) RemoveTopicKey(name string) {
	if t := ts.byAddress.Get(topicAddress(name)); t != nil {
		clear(t.Keys)
		t.Keys, t.Epoch, t.Members = nil, 0, nil
		ts.save(t)
		ts.onNewReaders(t)
		ts.onNewKey(t)
	}
}

// TopicInvite returns a keyed topic's current key.
func (ts *topicList) TopicInvite(name string) (TopicInvite, error) {
	t := ts.byAddress.Get(topicAddress(name))
	if t == nil || t.Keys == nil {
		return TopicInvite{}, errOpenTopic
	}
	return TopicInvite{Key: t.key(), Name: name}, nil
}

// Rotate advances a keyed topic by an epoch, which protects the past once the old key is deleted.
// It removes nobody: whoever has the old key can work out the new.
func (ts *topicList) Rotate(now time.Time, name string) error {
	ts.setTime(now)
	t := ts.byAddress.Get(topicAddress(name))
	if t == nil || t.Keys == nil {
		return errOpenTopic
	}
	ts.rekey(t, topickey.Rotate(t.key()))
	ts.publish(ts.me.sign(t.address(), ts.encryptPost(t, nil)))
	return nil
}

// Heal mixes a new secret into a topic's key and seals it to each of members, or by default to
// all who have been seen to hold the key. Everyone else is left out from then on.
func (ts *topicList) Heal(now time.Time, name string, members []Address) error {
	ts.setTime(now)
	t := ts.byAddress.Get(topicAddress(name))
	if t == nil || t.Keys == nil {
		return errOpenTopic
	}
	if len(members) == 0 {
		members = t.Members
	}
	members = slices.DeleteFunc(slices.Clone(members), func(a Address) bool { return a == ts.me.address })
	if len(members) == 0 || len(members) > topickey.MaxMembers {
		return fmt.Errorf("healing needs 1 to %d other members; name them, or wait until they have posted",
			topickey.MaxMembers)
	}
	var prekeys []seal.Key
	for _, member := range members {
		prekey, ok := ts.peers.find(member).prekey()
		if !ok {
			return fmt.Errorf("no announce has come from %s, so the new key cannot be sealed to it", member)
		}
		prekeys = append(prekeys, prekey)
	}
	// A healing message proves nothing of its author, so an empty post under the old key goes first.
	ts.publish(ts.me.sign(t.address(), ts.encryptPost(t, nil)))
	contribution := seal.RandomKey(ts.cfg.Random)
	ts.publish(ts.me.sign(t.address(), topickey.Healing(ts.cfg.Random, t.key(), contribution, prekeys)))
	ts.replaceKey(t, topickey.Mix(t.key(), contribution), members)
	// Every member can then give the key back to any other that restores a backup.
	if len(members) > 1 {
		roster := []byte(rosterTag)
		for _, member := range members {
			roster = append(roster, member[:]...)
		}
		ts.publish(ts.me.sign(t.address(), ts.encryptPost(t, roster)))
	}
	return nil
}

func (ts *topicList) encryptPost(t *topic, text []byte) []byte {
	return append([]byte{tagFeed}, topickey.Encrypt(ts.cfg.Random, t.key(), text)...)
}

// openPost tries the keys held and then the next epochs, since nothing on the wire names the key.
// A post from a later epoch moves the topic on to it.
func (ts *topicList) openPost(t *topic, a *arrival, ciphertext []byte) ([]byte, bool) {
	for _, k := range slices.Backward(t.Keys) {
		if plaintext, ok := topickey.Decrypt(k.Key, ciphertext); ok {
			if slices.Contains(t.epochs(), k.Key) {
				ts.addMembers(t, a, plaintext)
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
				ts.rekey(t, topickey.Rotate(t.key()))
			}
			ts.emit(Rekeyed{Topic: t.Name, KeyID: topickey.ID(key)})
			ts.addMembers(t, a, plaintext)
			return plaintext, true
		}
	}
	return nil, false
}

// addMembers notes the author of a post under one of the epochs and, if the post is a roster, those whom it lists.
func (ts *topicList) addMembers(t *topic, a *arrival, post []byte) {
	if !a.verified() {
		return
	}
	holders, before := []Address{a.sender}, len(t.Members)
	if list, ok := bytes.CutPrefix(post, []byte(rosterTag)); ok && len(list)%len(Address{}) == 0 {
		for member := range slices.Chunk(list, len(Address{})) {
			holders = append(holders, Address(member))
		}
	}
	for _, holder := range holders {
		if holder != ts.me.address && len(t.Members) < topickey.MaxMembers && !slices.Contains(t.Members, holder) {
			t.Members = append(t.Members, holder)
		}
	}
	if len(t.Members) > before {
		t.Changed = ts.date()
		ts.save(t)
	}
}

// takeHealing folds in a member's contribution. From anyone else it would only split the group.
// The message does not say who was left out, so the list of members starts again from its author.
func (ts *topicList) takeHealing(t *topic, a *arrival) bool {
	for _, k := range t.Keys {
		if done, _ := topickey.LeadsTo(a.Payload, k.Key); done {
			return true
		}
	}
	trials := len(a.Payload) / 80 * len(ts.me.prekeys.Ring)
	if !a.verified() || !slices.Contains(t.Members, a.sender) || !ts.quotas.mayTry(a, trials) {
		return false
	}
	contribution, ok := topickey.Contribution(ts.me.prekeys.Ring, a.Payload)
	if !ok {
		return false
	}
	// Its author may have missed a rotation. One that is for a later key stays held, and is tried
	// again when the topic gets there.
	for _, key := range t.epochs() {
		healed := topickey.Mix(key, contribution)
		if leads, named := topickey.LeadsTo(a.Payload, healed); leads || !named {
			ts.replaceKey(t, healed, []Address{a.sender})
			ts.emit(Rekeyed{Topic: t.Name, KeyID: topickey.ID(healed), By: a.sender})
			return true
		}
	}
	return false
}
