// Declares the JSON that scbcast sends, as docs/reference/status.md describes it. Only the type checker reads this file.

/**
 * @typedef {object} Status
 * @property {boolean} stale
 * @property {?string} time
 * @property {number} seq
 * @property {?string} store_error
 * @property {Watcher[]} watchers
 * @property {?string} watchers_warning
 * @property {ClusterNode[]} nodes
 * @property {Job[]} jobs
 */

/** @typedef {{name: string, state: string, trouble: ?string}} Watcher */

/**
 * @typedef {object} ClusterNode
 * @property {string} name
 * @property {string} state
 * @property {?string} cause
 * @property {?string} reason
 * @property {?string} drained
 * @property {boolean} spare
 * @property {?number} slots
 * @property {number} slots_used
 * @property {?number} load
 * @property {?number} memory_available
 * @property {?number} memory_total
 * @property {?number} heartbeat_delay_ms
 * @property {{transport: string, state: string, address: string, device: ?string, rtt_ms: ?number}[]} paths
 * @property {Port[]} ports
 * @property {Gpu[]} gpus
 */

/**
 * @typedef {object} Gpu
 * @property {string} id
 * @property {?string} name
 * @property {?number} job
 * @property {?number} use_percent
 * @property {?number} memory_used
 * @property {?number} memory_total
 * @property {?number} temperature_c
 * @property {?string} throttle
 */

/**
 * @typedef {object} Port
 * @property {string} name
 * @property {string} state
 * @property {?number} rate_gbps
 * @property {boolean} stable
 * @property {boolean} needed
 * @property {boolean} was_active
 * @property {?string} far_end
 */

/**
 * @typedef {object} Job
 * @property {number} id
 * @property {string} name
 * @property {?string} user
 * @property {string} state
 * @property {?string} reason
 * @property {string[]} nodes
 * @property {?number} exit_code
 * @property {number} attempts
 * @property {string} submitted
 * @property {?string} ended
 * @property {?number} run_time_s
 * @property {number} priority
 * @property {boolean} preemptible
 * @property {boolean} share
 * @property {?string} expected_start
 * @property {?{tasks: number, queued: number, running: number, done: number, failed: number, cancelled: number}} array
 * @property {?Folders} folders
 * @property {{name: string, state: string, ranks: number, nodes: string[]}[]} roles
 * @property {Attempt[]} history
 */

/**
 * @typedef {object} Folders
 * @property {string[]} kept
 * @property {string[]} shared
 * @property {?number} generation
 * @property {?string} generation_time
 * @property {?number} copy_percent
 * @property {?string} trouble
 * @property {boolean} awaits_fetch
 */

/**
 * @typedef {object} Attempt
 * @property {number} number
 * @property {string} nodes
 * @property {?string} started
 * @property {?string} running
 * @property {?string} failed
 * @property {?string} stopping
 * @property {?string} ended
 * @property {?string} ending
 * @property {?string} cause
 */

/**
 * @typedef {object} ClusterEvent
 * @property {number} seq
 * @property {string} time
 * @property {string} type
 * @property {string} severity
 * @property {?string} node
 * @property {?number} job
 * @property {?number} task
 * @property {string} message
 */

/**
 * What `score why --json` prints, as far as the page shows it.
 * @typedef {object} Evidence
 * @property {?number} task
 * @property {?number} attempt
 * @property {?{message: string, certain: boolean}} cause
 * @property {{message: string}[]} effects
 * @property {?{rank: number, role: ?string, node: string, lines: string[], traceback: string[], error: ?string}} output
 * @property {?{summary: string, groups: (Stack & {odd: boolean, odd_threads: Stack[]})[], remarks: string[]}} stacks
 * @property {?string} advice
 */

/** @typedef {{title: string, trouble: ?string, frames: Frame[]}} Stack */
/** @typedef {{function: ?string, file: ?string, line: ?number, own: boolean}} Frame */

/** @typedef {'good' | 'bad' | 'warn' | 'busy' | 'held' | 'quiet'} Tone A colour, and the shape that goes with it. */

export {};
