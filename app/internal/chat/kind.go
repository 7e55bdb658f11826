package chat

import (
	"errors"
	"time"

	"roost/app/api"
	"roost/store"
)

const (
	// LargeSend is a number of packets. A message that takes more, and more than LargeAirtime, is asked about first.
	LargeSend = 6
	// LargeAirtime goes with LargeSend.
	LargeAirtime = 10 * time.Second
	// NoticeableWait is the least wait for airtime that is called one.
	NoticeableWait = 10 * time.Second
)

// ErrOtherKind is Resolve's answer to a target that is not of its kind.
var ErrOtherKind = errors.New("another kind of conversation")

// Target is a conversation as it is stored.
type Target struct{ Kind, Name string }

// Kind is a part that has conversations. Its methods take targets in their stored form.
type Kind interface {
	// Kinds lists the words that its conversations are stored under.
	Kinds() []string
	// Resolve reads a target as typed, or says why nothing can be written to it.
	Resolve(typed string) (Target, error)
	// Describe fills in the title and the hint.
	Describe(now time.Time, c *api.Conversation)
	// Annotate adds the senders' names, the live state and the words of notices to messages of one conversation.
	// To name the authors of parents and reactions, it is also given received rows with nothing but a sender.
	Annotate(now time.Time, target string, rows []store.Message, out []api.Message)
	// Send stores a message and returns its ID. A ReplyTo names a message of that conversation with an identity.
	Send(now time.Time, o api.Outgoing) (int64, error)
	Estimate(now time.Time, o api.Outgoing) api.Quote
	Retry(now time.Time, target string, m store.Message) error
	Cancel(now time.Time, target string, m store.Message) error
	// File returns the contents of a message's file.
	File(m store.Message) ([]byte, error)
	// Cleared forgets what else is held of a conversation whose history was deleted.
	Cleared(target string)
}

// Reactor is a Kind whose protocol has reactions.
type Reactor interface {
	// React sends our reaction to a message that has an identity, and stores it. An empty text takes it back.
	React(now time.Time, target string, to store.Message, text string) error
}

// Titler is a Kind whose protocol has titles. No other is given one.
type Titler interface{ TakesTitles() }

// Repeater is a Kind that goes on sending a message after it has left, and would stop if it were deleted.
type Repeater interface {
	// Repeats reports whether that is so of a message, which then does not expire. It must not use the database.
	Repeats(id int64) bool
}

// Forgetter is a Kind that holds more of a message than its row.
type Forgetter interface {
	// Forget is told of a message that is about to be deleted by itself, or has expired.
	Forget(target string, m store.Message)
}
