# frozen_string_literal: true

module HeapScopeBuild
  # Leaves out of the bundled SQLite what a writer of new files does not need. SQLite's one source file has its parser
  # built already, so no option here may change the grammar.
  module SqliteOptions
    # The crate libsqlite3-sys turns these on.
    EXTRAS = %w[API_ARMOR COLUMN_METADATA DBSTAT_VTAB FTS3 FTS5 MEMORY_MANAGEMENT RTREE STAT4].freeze
    OMITTED = %w[AUTHORIZATION AUTOMATIC_INDEX AUTOVACUUM BETWEEN_OPTIMIZATION COMPILEOPTION_DIAGS COMPLETE
                 DATETIME_FUNCS DEPRECATED DESERIALIZE FOREIGN_KEY GET_TABLE INCRBLOB INTEGRITY_CHECK
                 INTROSPECTION_PRAGMAS JSON LIKE_OPTIMIZATION LOAD_EXTENSION OR_OPTIMIZATION PROGRESS_CALLBACK
                 SCHEMA_PRAGMAS SHARED_CACHE TRACE UTF16 WAL XFER_OPT].freeze
    # It starts no thread, maps no file, and takes no lock to allocate.
    SETTINGS = %w[MAX_WORKER_THREADS=0 MAX_MMAP_SIZE=0 DEFAULT_MEMSTATUS=0 UNTESTABLE].freeze

    def self.environment
      flags = EXTRAS.map { "-USQLITE_ENABLE_#{_1}" } + OMITTED.map { "-DSQLITE_OMIT_#{_1}" } +
              SETTINGS.map { "-DSQLITE_#{_1}" }
      # With the second variable, the crate would link the system's SQLite, which the app may be using.
      { "LIBSQLITE3_FLAGS" => flags.join(" "), "LIBSQLITE3_SYS_USE_PKG_CONFIG" => nil }
    end
  end
end
