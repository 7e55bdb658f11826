package api

import (
	"strings"
	"time"
)

// Operations on conversations. A target is a group's name, #topic or @peer.
const (
	Conversations Op[None, []Conversation]    = "conversations"
	History       Op[HistoryQuery, []Message] = "history" // topmost first
	Search        Op[SearchQuery, []Message]  = "search"  // newest first
	Send          Op[Outgoing, Message]       = "send"
	Estimate      Op[Outgoing, Quote]         = "estimate" // what Send would cost; stores nothing
	Mark          Op[Marks, None]             = "mark"
	Retry         Op[MessageID, None]         = "retry" // try now; for an offered file, fetch it
	Cancel        Op[MessageID, None]         = "cancel"
	OpenFile      Op[MessageID, FileData]     = "open-file"
	ClearHistory  Op[Target, None]            = "clear-history" // here only; unsent messages stay
	GetMessage    Op[MessageID, Message]      = "message"
	ReadFeed      Op[FeedQuery, Feed]         = "feed"
	React         Op[Reacting, None]          = "react"
	DeleteMessage Op[Deletion, None]          = "delete-message" // here only
	GetExpiry     Op[Target, Expiry]          = "expiry"
	SetExpiry     Op[Expiry, None]            = "set-expiry"
)

// Target names a conversation.
type Target struct {
	Target    string `json:"target"`
	Confirmed bool   `json:"confirmed,omitempty"`
}

// MessageID names a message.
type MessageID struct {
	ID int64 `json:"id"`
}

// Conversation is a line in the list of groups, topics and direct mail.
type Conversation struct {
	Target   string `json:"target"`
	Kind     string `json:"kind"`   // group, topic or direct
	Detail   string `json:"detail"` // for a title: "4 members", "key a1cb46c1"
	Hint     string `json:"hint"`   // why it is stuck and what to do, or empty
	Unread   int    `json:"unread"` // counted up to 1000
	Mentions int    `json:"mentions"`
	LastRead int64  `json:"last_read"` // nothing that arrived up to this cursor is new
	Muted    bool   `json:"muted"`
	Draft    string `json:"draft"`
	// DraftReplyTo is the message that the draft answers.
	DraftReplyTo *Message `json:"draft_reply_to,omitempty"`

	FirstUnread int64     `json:"first_unread"` // the ID of the topmost new message, or 0
	LastID      int64     `json:"last_id"`      // of the message that came last, or 0
	LastTime    time.Time `json:"last_time,omitzero"`
	ExpiryS     int64     `json:"expiry_s"` // how long messages are kept; 0 is for good
}

// States of a message. Each claims only what is proven.
const (
	Queued    = "queued"    // on our disk; Message.Note says what it waits for
	Waiting   = "waiting"   // for airtime, until Message.Leaves
	Sent      = "sent"      // transmitted, with no word back yet
	Stored    = "stored"    // another node was heard to hold it
	Read      = "read"      // a reader has signed for it
	Failed    = "failed"    // Message.Note says why; it can be retried
	Cancelled = "cancelled" // withdrawn by the user
	Received  = "received"  // someone else's message
	Offered   = "offered"   // someone else's file that has not been fetched
	Arriving  = "arriving"  // one of which parts are still to come
	Notice    = "notice"    // roost's own words, such as who joined
	Gap       = "gap"       // stands where a message could not be fetched
)

// Message is a line of history. IDs rise as lines are stored, but a late line is
// shown above some with lower ones. Time is when it reached this node, by this node's clock.
type Message struct {
	ID     int64     `json:"id"`
	Target string    `json:"target"`
	From   string    `json:"from"` // a petname wins; equal and look-alike names end in ~ and part of the key
	Key    string    `json:"key"`  // the sender's key or address in hex; empty if unsigned
	Text   string    `json:"text"`
	Time   time.Time `json:"time"`
	State  string    `json:"state"`
	Mine   bool      `json:"mine"`

	Cursor    int64      `json:"cursor"`   // its turn in the feed: its ID, unless it filled a gap
	Sent      *time.Time `json:"sent"`     // by its author's clock, where the protocol tells
	ReplyTo   *int64     `json:"reply_to"` // null also if this node lacks the message that it answers
	Reactions []Reaction `json:"reactions"`

	// Identity is what all members know it by, in hex. Only a message with one can be answered or reacted to.
	Identity string  `json:"identity,omitempty"`
	Parent   *Parent `json:"parent,omitempty"` // set for every reply
	Action   bool    `json:"action,omitempty"` // Text begins with ActionPrefix
	New      bool    `json:"new,omitempty"`
	Hops     *int    `json:"hops,omitempty"`
	*Signal          // of the last hop, if that was by radio
	Event    *Event  `json:"event,omitempty"` // what a notice tells of

	Note        string    `json:"note,omitempty"`
	Leaves      time.Time `json:"leaves,omitzero"`
	ReadBy      []string  `json:"read_by,omitempty"`
	Final       bool      `json:"final,omitempty"` // a letter of ours that has left, and whose receipt is not awaited
	Mention     bool      `json:"mention,omitempty"`
	Unverified  bool      `json:"unverified,omitempty"`   // nothing ties the name to a key we know
	FirstLetter bool      `json:"first_letter,omitempty"` // just sent to a name that is not verified; Note says who has it
	OddTime     bool      `json:"odd_time,omitempty"`     // the clock was plainly wrong
	OddSent     bool      `json:"odd_sent,omitempty"`     // its author's clock was
	File        *File     `json:"file,omitempty"`
}

// LongMessage is the name of a File that is still arriving in a group, and may turn out to be a text.
const LongMessage = "long message"

// ActionPrefix begins a text that tells what its author does. It is sent as it is, so that any client can show it.
const ActionPrefix = "/me "

// Deed is an action's text without its prefix.
func (m Message) Deed() string { return strings.TrimPrefix(m.Text, ActionPrefix) }

// Written is when a message was written, as far as this node can tell. That is not after it came.
func (m Message) Written() time.Time {
	if m.Sent == nil || m.OddSent || m.Sent.After(m.Time) && !m.OddTime {
		return m.Time
	}
	return *m.Sent
}

// Parent is the beginning of the message that a reply answers. It is empty if this node lacks that.
type Parent struct {
	From string `json:"from"`
	Text string `json:"text"` // on one line
}

// Reaction is one person's short answer to a message.
type Reaction struct {
	From string `json:"from"`
	Text string `json:"text"`
	Mine bool   `json:"mine,omitempty"`
}

// Event is a notice as data.
type Event struct {
	Kind    string            `json:"kind"`
	Subject string            `json:"subject,omitempty"` // the key of whom it concerns, in hex
	Values  map[string]string `json:"values,omitempty"`
}

// File describes an attachment. It can be opened once Done equals Parts.
type File struct {
	Name  string `json:"name"` // safe as a file name
	Size  int64  `json:"size"`
	Done  int    `json:"done"`
	Parts int    `json:"parts"`
}

// FileData is a file with its contents.
type FileData struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// HistoryQuery asks for the Limit messages that are shown just above Before or,
// when Forward is set, just below After. With neither it asks for the last.
// Where a message is gone, the next by ID stands for it.
type HistoryQuery struct {
	Target    string `json:"target"`
	Before    int64  `json:"before,omitempty"`
	After     int64  `json:"after,omitempty"`
	Forward   bool   `json:"forward,omitempty"`
	Including bool   `json:"including,omitempty"` // begin with After itself
	Limit     int    `json:"limit,omitempty"`     // 200 by default, 1000 at most
}

// FeedQuery asks for what has arrived after a cursor. To follow, pass back the Cursor and Revision of each answer.
type FeedQuery struct {
	Target   string `json:"target,omitempty"` // empty for all conversations
	After    int64  `json:"after"`
	Last     *int   `json:"last,omitempty"`     // instead of After: begin so many messages from the end of all
	Revision *int64 `json:"revision,omitempty"` // asks for Changed too
	// Watch names messages in a state that can change with nothing stored, such as waiting.
	Watch []int64 `json:"watch,omitempty"`
	Limit int     `json:"limit,omitempty"`
}

// Feed is messages in the order in which they arrived.
type Feed struct {
	Messages []Message `json:"messages"`
	// Changed is those up to the query's cursor whose stored state has changed, and those that it watches.
	Changed  []Message `json:"changed,omitempty"`
	Cursor   int64     `json:"cursor"`
	Revision int64     `json:"revision"`
	More     bool      `json:"more"` // ask again at once
}

// Deletion names a message to delete.
type Deletion struct {
	ID        int64 `json:"id"`
	Confirmed bool  `json:"confirmed,omitempty"`
}

// Reacting sets our reaction to a message. An empty text takes it back.
type Reacting struct {
	ID   int64  `json:"id"`
	Text string `json:"text"`
}

// Expiry sets how long a conversation's messages are kept here. 0 is for good.
type Expiry struct {
	Target    string `json:"target"`
	Seconds   int64  `json:"seconds"`
	Confirmed bool   `json:"confirmed,omitempty"` // asked for if some are that old already
}

// SearchQuery finds messages that hold every word, as [Fold] has them.
type SearchQuery struct {
	Words  string `json:"words"`
	Target string `json:"target,omitempty"` // empty for all conversations
	Limit  int    `json:"limit,omitempty"`
}

// Outgoing is a text or a file to send.
type Outgoing struct {
	Target string    `json:"target"`
	Text   string    `json:"text,omitempty"`
	File   *FileData `json:"file,omitempty"`
	// Title is sent as such where the protocol has titles, and elsewhere as the text's first line.
	Title string `json:"title,omitempty"`
	// ReplyTo is the ID of a message in the same conversation. If that has no identity, this goes as a plain message.
	ReplyTo int64 `json:"reply_to,omitempty"`
	// Confirmed answers an [Error] with Confirm set: a large cost, or clear text.
	Confirmed bool `json:"confirmed,omitempty"`
	// Unattended says that nobody is there to look at whom a first letter goes to. The message's note then tells.
	Unattended bool `json:"unattended,omitempty"`
}

// Quote is what a message would cost.
type Quote struct {
	Bytes    int     `json:"bytes"`
	Fits     int     `json:"fits"`      // bytes that fit one packet
	AirtimeS float64 `json:"airtime_s"` // 0 where no radio is used
	WaitS    float64 `json:"wait_s"`    // until it leaves
	Problem  string  `json:"problem"`   // why it cannot leave now or ever, or empty
}

// Marks changes the fields that are set.
type Marks struct {
	Target       string  `json:"target"`
	LastRead     *int64  `json:"last_read,omitempty"` // all up to this ID or cursor has been seen
	Seen         []int64 `json:"seen,omitempty"`      // these messages have
	Draft        *string `json:"draft,omitempty"`
	DraftReplyTo int64   `json:"draft_reply_to,omitempty"` // with Draft: the ID that it answers
	Muted        *bool   `json:"muted,omitempty"`
}
