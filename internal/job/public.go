package job

import "errors"

// This file ties Config and RankError to comm.Option and comm.RankError, whose
// declarations name no internal type.

// Public returns a failure as a *comm.RankError. Package comm sets it.
var Public func(*RankError) error

// As lets errors.As find a *comm.RankError in any error that wraps e.
func (e *RankError) As(target any) bool { return Public != nil && errors.As(Public(e), target) }

// Is lets errors.Is match e with the error that comm.Run returns for it.
func (e *RankError) Is(target error) bool { return Public != nil && target == Public(e) }

// settings is the pointer that a comm.Option takes.
type settings[S any] interface {
	*S
	Config() *Config
}

// Option returns set as a comm.Option: job.Option[comm.Option](set).
func Option[O ~func(*S), S any, P settings[S]](set func(*Config)) O {
	return func(s *S) { set(P(s).Config()) }
}

// Apply returns config as a list of comm.Options changes it.
func Apply[O ~func(*S), S any, P settings[S]](config Config, opts []O) Config {
	s := P(new(S))
	*s.Config() = config
	for _, opt := range opts {
		opt(s)
	}
	return *s.Config()
}
