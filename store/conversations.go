package store

import (
	"strings"
	"time"
)

// Conversation is a group, a topic or direct mail with one peer.
type Conversation struct {
	ID           int64
	Target       string
	Kind         string
	LastRead     int64 // a cursor: nothing up to it is new
	Muted        bool
	Draft        string
	DraftReplyTo int64         // the ID of the message that the draft answers, or 0
	Expiry       time.Duration // how long its messages are kept; 0 is for good
}

// Conversations returns all of them, oldest first.
func (db *DB) Conversations() (list []Conversation) {
	var c Conversation
	var draft []byte
	db.each(`SELECT id, target, kind, last_read, muted, draft, draft_reply_to, expiry FROM conversation
		WHERE target IS NOT NULL ORDER BY id`, nil,
		[]any{&c.ID, &c.Target, &c.Kind, &c.LastRead, &c.Muted, &draft, &c.DraftReplyTo, &c.Expiry}, func() {
			c.Draft = string(db.open(draft))
			list = append(list, c)
		})
	return list
}

// ConversationID returns the conversation with a target, or 0.
func (db *DB) ConversationID(target string) (id int64) {
	db.one("SELECT id FROM conversation WHERE target = ?", []any{target}, &id)
	return id
}

// AddConversation returns the conversation with a target, which it makes if need be.
func (db *DB) AddConversation(target, kind string) int64 {
	id := db.ConversationID(target)
	if id == 0 {
		id, _ = db.exec("INSERT INTO conversation (target, kind) VALUES (?, ?)", target, kind)
	}
	return id
}

// SaveMarks stores a conversation's read mark, mute, draft and expiry.
func (db *DB) SaveMarks(c Conversation) {
	db.exec("UPDATE conversation SET last_read = ?, muted = ?, draft = ?, draft_reply_to = ?, expiry = ? WHERE id = ?",
		c.LastRead, c.Muted, db.seal([]byte(c.Draft)), c.DraftReplyTo, c.Expiry, c.ID)
}

// DeleteConversation deletes a conversation and all that is in it. Its target is free at once.
func (db *DB) DeleteConversation(id int64) {
	db.exec("UPDATE conversation SET target = NULL, kind = 'deleted', draft = NULL WHERE id = ?", id)
	db.startPurge(purgeConversation, id)
}

// onItsWay picks the messages that are still being sent or fetched.
const onItsWay = "state IN ('queued', 'sealed', 'fetching')"

// OnItsWay reports whether a message is one of those.
func (m Message) OnItsWay() bool { return strings.Contains(onItsWay, "'"+m.State+"'") }

// ClearHistory deletes a conversation's messages, but for those that are still on their way.
func (db *DB) ClearHistory(conversation int64) { db.startPurge(purgeHistory, conversation) }

// Expired returns the first few of a conversation's messages that came before a cutoff, and are neither on their
// way nor spared. A message with a time outside earliest to latest was dated by a wrong clock, and goes with the next
// that was not.
func (db *DB) Expired(conversation int64, earliest, cutoff, latest time.Time, spared func(id int64) bool) (ids []int64) {
	var through, id, millis int64
	db.eachWhile("SELECT id, time FROM message WHERE conversation = ? AND NOT "+onItsWay+" ORDER BY id",
		[]any{conversation}, []any{&id, &millis}, func() bool {
			at := time.UnixMilli(millis)
			sound := !at.Before(earliest) && !at.After(latest)
			if sound && !at.Before(cutoff) {
				return false
			}
			if !spared(id) {
				ids = append(ids, id)
			}
			if sound {
				through = int64(len(ids))
			}
			return through < expiredPerStep
		})
	return ids[:min(through, expiredPerStep)]
}
