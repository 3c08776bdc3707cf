/* What holdfast and the agent say to each other, as the messages of common/channel.h.
 *
 * Holdfast listens, and has the JVM load the agent with the socket's path as its option. Each load
 * makes a session with a thread of its own. If the connection ends, the agent undoes all that the
 * session began.
 *
 *   agent     hello VERSION
 *             or full                     the heap has no room for the agent; it ends the session
 *
 *   holdfast  record SETTINGS
 *   agent     recording METHODS PATTERN   how many it has rewritten; one that matches nothing yet
 *             or failed WHY
 *   holdfast  stop
 *   agent     stopped
 *
 *   holdfast  snapshot PATH               where the JVM is about to be asked to dump its heap
 *   agent     ready
 *   holdfast  dumped
 *   agent     paused NANOSECONDS          if it suspended the threads
 *             missing WHY                 why there are no locals, if so
 *             lacks WHAT                  for each part that is left out, and why
 *             recording PATH MARK MARK    if there is one, with the marks before and after the dump
 *             samples HANDLE              of an array of WeakReferences, if allocations are sampled
 *             sample STACK BYTES          for each of its elements
 *             method CLASS NAME           and after each:
 *             place LINE LOCATION SLOT VARIABLE       and after each:
 *             local THREAD DEPTH SIZE
 *             end
 *
 * When a snapshot's connection ends, the agent removes the dump if it is still at PATH.
 *
 * With JVM_FREEZE_OPTION before the path, the agent instead forks the JVM as it is loaded. It makes
 * two more connections for the copy: its lifeline (common/frozen_copy.h), and then its stream.
 *
 *   agent     hello VERSION
 *             frozen                      then paused, and recording to end, as above
 *             or unknown WHY              this JVM cannot be read from its memory
 *             or refused WHY              the system would not fork it
 *
 *   copy      marked BYTES                about the size of the dump
 *             or unknown WHY, or failed WHY
 *   holdfast  dump
 *   copy      the dump in pieces, each after its size in eight bytes, up to one of size 0
 *             method to end, as above */
#pragma once

#define JVM_AGENT_FILE "libholdfast-jvm.so"
#define JVM_PROTOCOL_VERSION "4"
#define JVM_FREEZE_OPTION "freeze="
