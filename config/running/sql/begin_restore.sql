BEGIN;
SET LOCAL statement_timeout = 0;
SET LOCAL idle_in_transaction_session_timeout = 0;
SET LOCAL client_min_messages = error;
SET LOCAL lock_timeout = '200ms';

-- Drop what the migrations made. Extensions stay, because only a superuser could put them back.
DO $$
DECLARE
    statement text;
BEGIN
    FOR attempts_left IN REVERSE 50..0 LOOP
        BEGIN
            FOR statement IN
                SELECT format('DROP %s IF EXISTS %s CASCADE', object.type, object.identity)
                FROM pg_depend AS placed, pg_identify_object(placed.classid, placed.objid, 0) AS object
                WHERE placed.refclassid = 'pg_namespace'::regclass
                  AND placed.refobjid = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
                  AND object.type IN ('table', 'view', 'materialized view', 'sequence', 'function', 'type', 'collation')
                  AND NOT EXISTS (
                      SELECT FROM pg_depend AS owned
                      WHERE (owned.classid, owned.objid) = (placed.classid, placed.objid)
                        AND owned.deptype IN ('e', 'i')
                  )
            LOOP
                EXECUTE statement;
            END LOOP;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF attempts_left = 0 THEN
                RAISE;
            END IF;
            PERFORM pg_stat_clear_snapshot();
            PERFORM pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid();
        END;
    END LOOP;
END
$$;
